"""DNA methylation analysis. The names here are the public API, for users and for plugins."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epiloom.errors import InputError, PluginError
from epiloom.version import __version__

if TYPE_CHECKING:
    from epiloom.contract import BedFile, Commas, Engine, ModelFile, Needs, Options, Run, hookimpl
    from epiloom.data import Array, Arrays, Block, Model, Result, Sample, SampleResult, Tables, to_beta, to_m
    from epiloom.design import Design
    from epiloom.memory import analyse, make_block, make_design, make_sample
    from epiloom.runner import run

# Imported on first use, so that `epiloom --help` loads no numerical library.
_HOMES = {
    "contract": ["BedFile", "Commas", "Engine", "ModelFile", "Needs", "Options", "Run", "hookimpl"],
    "data": ["Array", "Arrays", "Block", "Model", "Result", "Sample", "SampleResult", "Tables", "to_beta", "to_m"],
    "design": ["Design"],
    "memory": ["analyse", "make_block", "make_design", "make_sample"],
    "runner": ["run"],
}

__all__ = [
    "Array", "Arrays", "BedFile", "Block", "Commas", "Design", "Engine", "InputError", "Model", "ModelFile",
    "Needs", "Options", "PluginError", "Result", "Run", "Sample", "SampleResult", "Tables", "__version__", "analyse",
    "hookimpl", "make_block", "make_design", "make_sample", "run", "to_beta", "to_m",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"epiloom.{module}"), name)
    raise AttributeError(f"module 'epiloom' has no attribute '{name}'")
