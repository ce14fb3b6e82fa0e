"""The verdict on a change: what is checked, against which baseline, and by which policy."""
