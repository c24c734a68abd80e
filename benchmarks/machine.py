"""The hardware and the versions behind a set of figures."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

PACKAGES = [
    *("partita", "numba", "numpy", "polars", "fastapi", "scikit-learn", "scikit-learn-intelex", "faiss-cpu"),
    *("superkmeans", "bkmeans", "kmedoids", "onebatch", "dask", "dask-ml"),
]
# The OpenBLAS kernels that use each instruction set in full, widest first.
BLAS_KERNELS = {"avx512f": ("SkylakeX", "Cooperlake", "SapphireRapids"), "avx2": ("Haswell", "Zen")}


def _cpu_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def _widest_vectors() -> str | None:
    return next((flag for flag in BLAS_KERNELS if flag in _cpu_field("flags").split()), None)


def _blas_kernels() -> dict[str, str]:
    """By the package that carries the library."""
    pools = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    return {Path(pool["filepath"]).parent.stem: pool["architecture"] for pool in pools}


def describe() -> str:
    versions = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    cpu = ", ".join(filter(None, [_cpu_field("model name") or platform.machine(), _widest_vectors()]))
    cores, gigabytes = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 1e9
    kernels = ", ".join(f"{package} {kernel}" for package, kernel in sorted(_blas_kernels().items()))
    return (
        f"- Hardware: {cores} cores ({cpu}), {gigabytes:.0f} GB, {platform.system()}\n"
        f"- Versions: {', '.join(versions)}\n"
        f"- OpenBLAS kernels: {kernels}"
    )


def handicaps() -> list[str]:
    """What would keep the loaded peers from their best."""
    found = [f"{name} is set, and limits the peers" for name in os.environ if name.endswith("_NUM_THREADS")]
    if good := BLAS_KERNELS.get(_widest_vectors() or ""):
        slow = {package: kernel for package, kernel in _blas_kernels().items() if kernel not in good}
        found += [f"{name} runs the BLAS kernel {slow[name]}; set OPENBLAS_CORETYPE={good[0]}" for name in slow]
    return found
