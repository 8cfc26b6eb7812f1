"""Divides torch's threads among the slices that run at once. Otherwise each takes all, and they wait on each other."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from ..core.parallel import pool_size

_COUNTS_BY_THREAD = "ATen parallel backend: OpenMP" in torch.__config__.parallel_info()
"""Torch's other backend has one pool for the whole process, whose size cannot be changed back."""
_ONE_AT_A_TIME = threading.Lock()
_this_thread = threading.local()


def take_share_of_threads() -> None:
    """In a thread of `in_parallel`, limit torch to that thread's share. Every other thread keeps its count."""
    if pool_size() == 1 or not _COUNTS_BY_THREAD or hasattr(_this_thread, "share"):
        return
    with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as another_thread:
        whole = torch.get_num_threads()
        _this_thread.share = math.ceil(whole / pool_size())
        torch.set_num_threads(_this_thread.share)
        # That call also sets the count that new threads start with, which only another thread can put back.
        another_thread.submit(torch.set_num_threads, whole)
