"""One module for each suite, found by its name.

A suite's docstring is a title and then its method. Its `cases(run)` yields a name and a function for each row, and does
no work itself. An optional `MEAN_TARGET` is the least geometric mean of its rows' ratios.
"""

import importlib
import pkgutil
from types import ModuleType

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def module_of(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name}")
