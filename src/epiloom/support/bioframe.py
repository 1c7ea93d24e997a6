"""bioframe's interval arithmetic on arrays."""

from importlib import machinery, util
from pathlib import Path
from typing import Any


def _array_layer() -> Any:
    """By itself: the package imports matplotlib's pyplot, which takes longer than a small run's whole analysis."""
    package: Any = util.find_spec("bioframe")
    spec: Any = machinery.PathFinder.find_spec("arrops", [str(Path(package.origin).with_name("core"))])
    spec.loader.exec_module(module := util.module_from_spec(spec))
    return module


arrops = _array_layer()
