"""Independent pieces of work side by side. NumPy, SciPy and torch let other threads run while they compute."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from jawplan_models.device import CPU

Given = TypeVar("Given")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Given], Result], items: Iterable[Given], device: torch.device = CPU) -> list[Result]:
    """`list(map(work, items))` with no gradients, on as many threads as torch may use. A GPU needs none."""
    threads = torch.get_num_threads()

    @torch.no_grad()
    def alone(item: Given) -> Result:
        return work(item)

    if threads == 1 or device.type != "cpu":
        return list(map(alone, items))
    # Small operations share out badly, so each piece gets one whole core.
    try:
        with ThreadPoolExecutor(threads, "torch", torch.set_num_threads, (1,)) as pool:
            return list(pool.map(alone, items))
    finally:
        torch.set_num_threads(threads)
