"""Gives each rank its device."""

import ctypes
import importlib.util
import os
from typing import Any, Literal, get_args

from hpcmc.device.base import Device
from hpcmc.device.compiler import system_compiler
from hpcmc.device.cpu import Cpu
from hpcmc.device.gpu import Gpu
from hpcmc.errors import InputError
from hpcmc.ranks import Ranks, mpi

DeviceName = Literal["auto", "cpu", "gpu", "gpu-layout"]


def find_gpus() -> tuple[Any, int, str]:
    """CuPy, the number of GPUs, and the reason if there are none."""
    if importlib.util.find_spec("cupy") is None:
        return None, 0, "CuPy is not installed (hpcmc's extras `cuda12` and `cuda13` bring it)"
    try:
        import cupy

        return cupy, cupy.cuda.runtime.getDeviceCount(), "CuPy sees no GPU"
    except (ImportError, OSError, RuntimeError) as error:
        return None, 0, f"CuPy cannot reach a GPU: {error}"


def _granted_gpus() -> str | None:
    """The variable by which Slurm says that this job has GPUs."""
    none = {"SLURM_STEP_GPUS": ("",), "SLURM_JOB_GPUS": ("",), "SLURM_GPUS_ON_NODE": ("", "0")}  # two list, one counts
    return next((f"{name}={os.environ[name]}" for name in none if os.environ.get(name, "") not in none[name]), None)


def mpi_is_gpu_aware(hip: bool) -> bool:
    """Asks the MPI library. Trying instead would crash one that is not."""
    if "MPICH_GPU_SUPPORT_ENABLED" in os.environ:
        return os.environ["MPICH_GPU_SUPPORT_ENABLED"] == "1"
    library = ctypes.CDLL(mpi().__file__)  # its symbols include those of the library that it links
    queries = ("MPIX_Query_hip_support", "MPIX_Query_rocm_support") if hip else ("MPIX_Query_cuda_support",)
    return any(hasattr(library, query) and getattr(library, query)() == 1 for query in queries)


def _threads(node: Ranks) -> int:
    """`OMP_NUM_THREADS`, or this rank's share of the cores that it may run on."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))
    rivals = sum(bool(cores & others) for others in node.all_gather(cores))
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return max(1, int(asked) if asked.isdigit() else len(cores) // rivals)


def open_device(name: DeviceName = "auto", ranks: Ranks | None = None) -> Device:
    """This rank's device. `auto` is a GPU if every rank has one. Collective.

    A rank takes the GPU whose number is its rank on the node, modulo the GPUs that it sees.
    """
    if name not in get_args(DeviceName):
        raise InputError(f"device: {name!r} is not one of {', '.join(get_args(DeviceName))}")
    ranks = ranks or Ranks()
    node = ranks.on_this_node()
    if name in ("auto", "gpu"):
        cupy, count, reason = find_gpus()
        reason = reason if count == 0 else "another rank has no GPU"
        if ranks.minimum(count) > 0:
            aware = ranks.size > 1 and mpi_is_gpu_aware(cupy.cuda.runtime.is_hip)
            index = node.rank % count
            card = cupy.cuda.Device(index).pci_bus_id
            return Gpu(cupy, index, aware, sharers=node.all_gather(card).count(card))
        if name == "auto" and (granted := ranks.broadcast(_granted_gpus())):
            raise InputError(f"this job was given GPUs ({granted}), but {reason}; mend that, or use --device cpu")
        if name == "gpu":
            raise InputError(f"device gpu: {reason}; use --device cpu")
    with ranks.together():
        lanes = system_compiler().lanes
    # Neighbours must agree on the layout, also on nodes of different kinds.
    return Cpu(_threads(node), ranks.minimum(lanes), gpu_layout=name == "gpu-layout", sharers=node.size)
