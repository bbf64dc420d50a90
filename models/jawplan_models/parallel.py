"""Independent pieces of work side by side. NumPy, SciPy and torch let other threads run while they compute."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock

import torch

from jawplan_models.device import CPU

_THREAD_COUNT = Lock()


def in_parallel[Given, Result](
    work: Callable[[Given], Result], items: Iterable[Given], device: torch.device = CPU
) -> list[Result]:
    """`list(map(work, items))` with no gradients, on as many threads as torch may use. A GPU needs none."""

    @torch.no_grad()
    def alone(item: Given) -> Result:
        return work(item)

    with _THREAD_COUNT:
        threads = torch.get_num_threads()
        pool = _single_core_workers(threads) if threads > 1 and device.type == "cpu" else None
    if pool is None:
        return list(map(alone, items))
    with pool:
        return list(pool.map(alone, items))


def _single_core_workers(count: int) -> ThreadPoolExecutor:
    """Small operations share out badly, so each worker gets one whole core.

    torch's thread count belongs to each thread, but setting it also sets what new threads start with. So that is put
    back before any work begins.
    """
    all_started = Barrier(count)

    def keep_to_one_core(_: int) -> None:
        # A thread's first use of torch resets its count, so that has to come first.
        torch.get_num_threads()
        torch.set_num_threads(1)
        all_started.wait()

    pool = ThreadPoolExecutor(count, "torch")
    list(pool.map(keep_to_one_core, range(count)))
    torch.set_num_threads(count)
    return pool
