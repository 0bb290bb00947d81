"""PyTorch's process-wide state during training."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from topicsound.models.base import Arrays

_lock = threading.Lock()
_original_thread_counts: list[int] = []  # the caller's thread count, once for each run in progress


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Compute only on the calling thread. This fixes the order of summation, and leaves other cores to other runs."""
    with _lock:
        # A new thread inherits the last count that was set, which may be another run's, so the first one is reused.
        current_thread_count = torch.get_num_threads()
        _original_thread_counts.append(_original_thread_counts[0] if _original_thread_counts else current_thread_count)
        torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's moments for rare words decay into denormals, which are very slow
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(False)
        with _lock:
            torch.set_num_threads(_original_thread_counts.pop())


def describe_environment(device: torch.device) -> Arrays:
    """Return the arrays in which a run records its device, its thread count and the version of PyTorch."""
    return {
        "device": np.array(torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"),
        "threads": np.array(1),
        "torch": np.array(str(torch.__version__)),
    }
