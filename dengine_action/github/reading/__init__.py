"""What people wrote: the event, the command in it, and the thread around it."""
