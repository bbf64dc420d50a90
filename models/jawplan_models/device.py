"""Choosing where torch computes, and carrying on when a GPU lets us down."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

CPU = torch.device("cpu")

# torch reports most GPU faults as a plain RuntimeError, so only the message tells them from other errors.
_GPU_FAULT_WORDS = (
    "cuda",
    "nvidia",
    "cublas",
    "cusolver",
    "cusparse",
    "cudnn",
    "hip error",
    "mps ",
    "mps:",
    "out of memory",
)


def best_device() -> torch.device:
    """CUDA if there is one, else Apple's MPS, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        return torch.device("mps")
    return CPU


def float64_device(device: torch.device) -> torch.device:
    """Where the double-precision part of a computation on `device` runs: MPS has no float64."""
    return CPU if device.type == "mps" else device


@dataclass(frozen=True)
class Outcome[Result]:
    """A result, the device that made it, and a sentence for the user if that was not the one first tried."""

    value: Result
    device: torch.device
    warning: str | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (self.warning,) if self.warning else ()


def run_with_fallback[Result](
    work: Callable[[torch.device], Result], device: torch.device | None = None
) -> Outcome[Result]:
    """Call `work(device)`, by default on the best device, and again on the CPU if the GPU is full or fails.

    Other errors, such as bad input or a cancellation, pass through.
    """
    device = device or best_device()
    try:
        return Outcome(work(device), device)
    except (RuntimeError, TypeError, AssertionError) as error:
        if device.type == "cpu" or not _is_gpu_fault(error):
            raise
        reason = str(error).partition("\n")[0]
    # Outside the handler, the traceback no longer keeps the failed attempt's tensors alive.
    return Outcome(work(CPU), CPU, f"The GPU ({device}) could not do this, so the CPU did. It reported: {reason}")


def _is_gpu_fault(error: Exception) -> bool:
    message = f"{error} ".lower()
    return isinstance(error, torch.OutOfMemoryError) or any(word in message for word in _GPU_FAULT_WORDS)
