"""Time limits, and solver calls that end on time or on Ctrl-C."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from mofn.kb.errors import LimitError, check_positive

TIME_LIMIT = 10.0
_POLL_SECONDS = 0.05  # on Windows, Ctrl-C does not end a wait

_Result = TypeVar("_Result")


class Deadline:
    """The moment at which a query has to give up."""

    def __init__(self, time_limit: float) -> None:
        check_positive(time_limit, "time_limit")
        self._end = time.monotonic() + time_limit

    def allows(self, seconds: float = 0) -> bool:
        """Whether work that takes this long would end in time."""
        return time.monotonic() + seconds <= self._end

    def left(self) -> float:
        """The seconds that remain. Raises LimitError if there are none."""
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise LimitError("Time ran out.")
        return seconds


def interruptibly(
    work: Callable[[], _Result], stop: Callable[[], None] | None = None, seconds: float = math.inf
) -> _Result:
    """Run compiled code in a thread, so that this one is free to hear Ctrl-C.

    `stop` makes the work return early; it is called after `seconds`, and on Ctrl-C. Work that
    cannot be stopped must keep its own time limit, and on Ctrl-C is left to reach it.
    """
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=run, daemon=True)
    end = time.monotonic() + seconds
    worker.start()
    try:
        while not outcome.done() and time.monotonic() < end:
            worker.join(_POLL_SECONDS)
    finally:
        while stop and not outcome.done():
            stop()
            worker.join(_POLL_SECONDS)
    return outcome.result()
