"""Lets one request to the forge wait beside another."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

_Value = TypeVar("_Value")


def meanwhile(work: Callable[[], _Value]) -> Future[_Value]:
    """Unlike a pool's threads, this one does not hold up the exit of a job that is stopped."""
    future: Future[_Value] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
