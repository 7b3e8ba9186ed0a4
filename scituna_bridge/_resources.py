"""The CPUs and memory that this process is granted, which may be far less than the node has."""

import math
import os
import re
import resource
from collections.abc import Iterator
from pathlib import Path

from ._errors import InputError

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def _cgroup_folders(controller: str, root: Path) -> Iterator[Path]:
    """This process's cgroup and its ancestors, whose limits all apply."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers == "" or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for folder in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controllers / folder


def _limits(file: Path) -> list[int]:
    """The positive numbers in a cgroup file; 'max' and -1 mean no limit."""
    words = file.read_text().split() if os.access(file, os.R_OK) else []
    return [int(word) for word in words if word.isdigit()]


def granted_cpus(root: Path = Path("/")) -> int:
    """The least of the affinity mask, the cgroup quota and Slurm's grant."""
    has_mask = hasattr(os, "sched_getaffinity")
    grants = [len(os.sched_getaffinity(0)) if has_mask else os.cpu_count() or 1]
    if os.environ.get("SLURM_CPUS_PER_TASK", "").isdigit():
        grants.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    for folder in _cgroup_folders("cpu", root):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        match [number for name in files for number in _limits(folder / name)]:
            case [quota, period]:
                grants.append(math.ceil(quota / period))
    return max(1, min(grants))


def granted_memory(root: Path = Path("/")) -> int:
    """The least of the machine's memory, `ulimit -v` and the cgroup limits, in bytes."""
    grants = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    grants += [] if address_space == resource.RLIM_INFINITY else [address_space]
    for folder in _cgroup_folders("memory", root):
        grants += _limits(folder / "memory.max") + _limits(folder / "memory.limit_in_bytes")
    return min(grants)


def parse_size(size: object) -> int:
    """Bytes from a number of bytes or text such as '8G' or '1.5 GB' (powers of 1,024)."""
    found = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?)\s*([kmgt]?)(?:i?b)?", str(size).strip().lower())
    if not found or float(found[1]) == 0:
        raise InputError(f"max_memory must be a size such as '8G' or '500 MB', not {size!r}.")
    return int(float(found[1]) * _UNITS[found[2]])


def format_size(size: float) -> str:
    for unit in "tgmk":
        if size >= _UNITS[unit]:
            return f"{size / _UNITS[unit]:.1f} {unit.upper()}B"
    return f"{size:.0f} bytes"
