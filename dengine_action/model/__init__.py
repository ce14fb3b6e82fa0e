"""The model client, its budget and its prompts."""
