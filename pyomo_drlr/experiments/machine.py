"""The machine that a measured time belongs to."""

from __future__ import annotations

import os
import platform
import re
from importlib import metadata
from pathlib import Path

from ..support.version import VERSION

CPUINFO = Path("/proc/cpuinfo")  # on Linux, where ``platform`` does not name the processor


def describe() -> str:
    """The processor, its cores, the system and the Python version."""
    named = (
        re.search(r"^model name\s*: (.+)", CPUINFO.read_text(), re.MULTILINE) if CPUINFO.exists() else None
    )
    processor = named[1].strip() if named else platform.processor() or platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def library_versions() -> str:
    """The versions of this package and of the libraries that its times depend on."""
    others = (f"{name} {metadata.version(name)}" for name in ("Pyomo", "NumPy", "SciPy", "CasADi"))
    return ", ".join([f"pyomo-drlr {VERSION}", *others])
