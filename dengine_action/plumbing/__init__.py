"""Small tools that know nothing of repos or models."""
