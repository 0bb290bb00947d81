"""PyTorch devices."""

import re

from topicsound._internal.dependencies import import_optional_dependency
from topicsound.diagnostics import Message
from topicsound.errors import InputError


def validate_device_name(device: object) -> str:
    """Normalise the name of a device, without checking that the device exists."""
    name = str(device).strip().lower()
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        message = Message("{param:device} is {name!r}; expected cpu, cuda or cuda:N.", name=name)
        raise InputError(message, parameter="device")
    return name


def check_device(name: str, feature: str) -> None:
    """Raise an `InputError` unless this machine has PyTorch and the device that `feature` requires."""
    torch = import_optional_dependency("torch", "neural", feature)
    if name != "cpu" and (torch.device(name).index or 0) >= torch.cuda.device_count():
        message = Message(
            "{param:device} is {name!r}, but PyTorch finds {device_count} CUDA devices. "
            "Install its CUDA build and a driver, or pass {param:device='cpu'}.",
            name=name,
            device_count=torch.cuda.device_count(),
        )
        raise InputError(message, parameter="device")
