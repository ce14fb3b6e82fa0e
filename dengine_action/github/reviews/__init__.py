"""A PR's review as a request, and the replies to it."""
