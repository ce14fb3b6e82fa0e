"""Projects, the compiler, and the edits that its language service makes."""
