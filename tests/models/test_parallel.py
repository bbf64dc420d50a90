from concurrent.futures import ThreadPoolExecutor
from threading import Event

import torch

from jawplan_models.parallel import in_parallel


def test_work_on_single_cores_leaves_other_threads_all_of_theirs():
    usual, working, looked = torch.get_num_threads(), Event(), Event()

    def work(_):
        working.set()
        looked.wait(30)
        return torch.get_num_threads()

    torch.set_num_threads(2)
    try:
        with ThreadPoolExecutor(2) as others:
            inside = others.submit(in_parallel, work, range(3))
            assert working.wait(30)
            meanwhile = others.submit(torch.get_num_threads).result()
            looked.set()
        assert (inside.result(), meanwhile, torch.get_num_threads()) == ([1, 1, 1], 2, 2)
    finally:
        looked.set()
        torch.set_num_threads(usual)
