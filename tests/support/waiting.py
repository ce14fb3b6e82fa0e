"""Ways to see whether another process has got somewhere, and whether it still lives."""

import fcntl
import time


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def is_unlocked(file):
    with file.open() as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def lingering(file):
    """Python code that makes the file, and holds a lock on it for as long as it lives."""
    lock = f"import fcntl, os, time; f = open('{file}~', 'w'); fcntl.flock(f, 2); "
    return lock + "os.rename(f.name, f.name[:-1]); time.sleep(600)"
