"""Clocks, and their readings in words."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

Rows = Iterator[tuple[str, str]]
REPEATS = 200


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def timed(work: Callable[[], object]) -> str:
    return f"{seconds(work):.1f} s"


def milliseconds(times: Sequence[float]) -> str:
    """The median and the 95th percentile."""
    return "{:.1f} / {:.1f} ms".format(*1000 * np.percentile(times, (50, 95)))
