"""filterpy's `predict` and `update`, without the rest of filterpy.

Importing the package imports most of SciPy, which costs a second and 70 MB, and these two functions use none of it. So
their file is run by itself. `sys.modules` is left alone, and a program that imports filterpy gets all of it as usual.
"""

import builtins
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any


def _part(name: str) -> ModuleType:
    package = find_spec("filterpy")
    assert package and package.origin, "filterpy is not installed"
    module = ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    SourceFileLoader(name, str(Path(package.origin).parent / f"{name}.py")).exec_module(module)
    return module


def _import(name: str, *details: Any) -> object:
    if name == "filterpy.stats":
        return SimpleNamespace(logpdf=None)  # only for likelihoods, which we don't ask for
    return _part("common/helpers") if name == "filterpy.common" else builtins.__import__(name, *details)


_filter = _part("kalman/kalman_filter")
predict, update = _filter.predict, _filter.update
