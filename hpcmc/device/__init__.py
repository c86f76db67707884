"""Compiles, caches and launches kernels, on a GPU or a CPU."""

from hpcmc.device.base import Array, Device, Mailbox
from hpcmc.device.choice import DeviceName, open_device
from hpcmc.device.launch import Family, Kernel, Struct

__all__ = ["Array", "Device", "DeviceName", "Family", "Kernel", "Mailbox", "Struct", "open_device"]
