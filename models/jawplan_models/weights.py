"""Trained networks on disk: safetensors at about one byte a weight."""

import os
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

# Smaller matrices take little room and sit at the ends of a network, where rounding matters most.
QUANTISED_FROM_VALUES = 2**16
_SCALE_SUFFIX = ":row_scale"


def save_weights(module: nn.Module, path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write the module's state: large matrices as int8 with a scale for each row, other real values as float16."""
    stored = {}
    for name, tensor in module.state_dict().items():
        if not tensor.is_floating_point():
            stored[name] = tensor
        elif not tensor.half().isfinite().all():
            raise ValueError(f"Cannot save {name}: it reaches {tensor.abs().max()}, so training has diverged.")
        elif tensor.ndim == 2 and tensor.numel() >= QUANTISED_FROM_VALUES:
            scale = tensor.float().abs().amax(dim=1, keepdim=True).clamp_min(1e-30) / 127
            stored[name], stored[name + _SCALE_SUFFIX] = (tensor / scale).round().to(torch.int8), scale
        else:
            stored[name] = tensor.half()
    write_tensors(stored, path, metadata or {})


def load_weights(module: nn.Module, path: Path) -> dict[str, str]:
    """Fill the module from a file of `save_weights`, and return the file's metadata."""
    stored, metadata = read_tensors(path)
    for name in [name for name in stored if name.endswith(_SCALE_SUFFIX)]:
        matrix = name.removesuffix(_SCALE_SUFFIX)
        stored[matrix] = stored[matrix] * stored.pop(name)
    check_shapes(stored, module.state_dict(), path)
    module.load_state_dict(stored)
    return metadata


def read_metadata(path: Path) -> dict[str, str]:
    """A file's metadata alone, such as the sizes with which to build its module."""
    with _open(path) as file:
        return file.metadata() or {}


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    with _open(path) as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, file.metadata() or {}


def write_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str]) -> None:
    """Replace the file in one step, so that a kill leaves either the old one or the new one."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(
            save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata or None)
        )
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def check_shapes(found: dict[str, Tensor], needed: dict[str, Tensor], path: Path) -> None:
    for name in sorted(found.keys() | needed.keys()):
        has, wants = (tuple(tensors[name].shape) if name in tensors else "absent" for tensors in (found, needed))
        if has != wants:
            raise ValueError(f"{path} is for another network: {name} is {has} there, but {wants} in this one.")


def _open(path: Path) -> safe_open:
    try:
        return safe_open(path, framework="pt")
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or is not a safetensors file ({error}).") from error
