"""Importing the large libraries on a job's thread, without holding up the window's."""

import ctypes
import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def load(*modules: str) -> None:
    """What an import makes lives for good, and the garbage collector would stop every thread to find that out."""
    if all(module in sys.modules for module in modules):
        return
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def load_torch() -> None:
    if sys.platform == "linux" and "torch" not in sys.modules and (spec := find_spec("torch")) and spec.origin:
        # An import keeps Python's lock while torch's library starts up. A call through ctypes lets it go.
        for name, scope in (("libtorch_global_deps.so", os.RTLD_GLOBAL), ("libtorch_cpu.so", os.RTLD_LOCAL)):
            ctypes.CDLL(None).dlopen(bytes(Path(spec.origin).parent / "lib" / name), os.RTLD_NOW | scope)
    load("torch")


def collect_garbage() -> None:
    """Frees a closed patient, who may have been open when the imports were set aside from the collector."""
    gc.unfreeze()
    gc.collect()
