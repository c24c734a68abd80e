"""The decorators that every compiled function uses, and the disk cache behind them.

Kernels run without Numba's runtime: they cannot allocate, so callers pass every buffer, and no reference is counted.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba.extending
import platformdirs
from numba import config
from numba.core import caching

# Numba's own annotations count the typing context as an argument, and lack the options used here.
intrinsic: Any = numba.extending.intrinsic
njit: Any = numba.njit

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_KERNEL_IMPORT = re.compile(r"^from partita\.kernels\.(\w+) import", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call; it dissolves into each caller."""
    return njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@cache
def _source_digest(path: Path) -> str:
    source = path.read_text(encoding="utf-8")
    imported = [_source_digest(Path(__file__).with_name(f"{name}.py")) for name in _KERNEL_IMPORT.findall(source)]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()


class _Locator(caching._CacheLocator):
    """Numba's own locators miss a change in an imported file, and refuse a folder that is read-only."""

    def __init__(self, py_file: str) -> None:
        self._py_file = py_file

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        return cls(py_file)

    def get_cache_path(self) -> str:
        return config.CACHE_DIR or str(platformdirs.user_cache_path("partita") / "kernels")  # type: ignore[attr-defined]

    def get_source_stamp(self) -> str:
        return _source_digest(Path(self._py_file))

    def get_disambiguator(self) -> str:
        # In the file name, so that two installed versions share the folder without overwriting each other.
        return self.get_source_stamp()[:16]


class _KernelCache(caching.FunctionCache):
    class _impl_class(caching.CompileResultCacheImpl):
        _locator_classes: list[Any] = [_Locator]  # noqa: RUF012

    def save_overload(self, sig: Any, data: Any) -> None:
        # A cache that cannot be written costs only the next start's compile time.
        with suppress(OSError):
            super().save_overload(sig, data)
