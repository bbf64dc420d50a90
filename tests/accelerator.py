"""A pretend GPU. Its tensors hold real numbers, but mix with no others and hide from NumPy, as a device's do."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("cuda", 7)
INDEXING = ("__getitem__", "__setitem__")


class Resident(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


class Accelerator(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.used, self.downloads = set(), 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        resident = any(isinstance(tensor, Resident) for tensor in tensors)
        if name == "__get__" and function.__self__.__name__ == "device":
            return DEVICE if resident else function(*args)
        if name == "_parse_to":
            return function(*args, **kwargs)
        arriving = any(isinstance(leaf, torch.device) and leaf == DEVICE for leaf in (*args, kwargs.get("device")))
        if arriving:
            args, kwargs = tree_map_only(torch.device, lambda _: torch.device("cpu"), (args, kwargs))
        elif resident and name in ("numpy", "__array__"):
            raise TypeError("can't convert a tensor on the device to NumPy")
        elif resident and name == "cpu":
            self.downloads += 1
            return args[0].as_subclass(torch.Tensor)
        elif resident and name not in ("copy_", "__set__", "_has_compatible_shallow_copy_type"):
            checked = [*args[:1], *args[2:]] if name in INDEXING else tensors
            if any(isinstance(t, torch.Tensor) and not isinstance(t, Resident) and t.ndim > 0 for t in checked):
                raise RuntimeError(f"{name} was given tensors on two devices")
            self.used.add(name)
        result = function(*args, **kwargs)
        if not (resident or arriving):
            return result
        return tree_map_only(torch.Tensor, lambda t: t if isinstance(t, Resident) else t.as_subclass(Resident), result)


def moved_to_device(module):
    """Call it under an `Accelerator`."""
    for part in module.modules():
        for held in (part._parameters, part._buffers):
            held.update({name: value.detach().to(DEVICE) for name, value in held.items() if value is not None})
    return module
