"""The gate, and the edits that the compiler makes."""
