"""DNA methylation analysis. The names here are the public API, for users and for plugins.

Most are imported on first use, so that `epiloom --help` loads no numerical library.
"""

from epiloom.errors import InputError, PluginError
from epiloom.version import __version__
lazy from epiloom.contract import (
    BedFile,
    Commas,
    Engine,
    ModelFile,
    Needs,
    Options,
    PublicFile,
    Run,
    TableFile,
    hookimpl,
)
lazy from epiloom.data import Array, Arrays, Block, Model, Result, Sample, SampleResult, Tables, to_beta, to_m
lazy from epiloom.design import Design
lazy from epiloom.runtime.memory import analyse, make_block, make_design, make_sample
lazy from epiloom.runtime.runner import run

__all__ = [
    "Array", "Arrays", "BedFile", "Block", "Commas", "Design", "Engine", "InputError", "Model", "ModelFile", "Needs",
    "Options", "PluginError", "PublicFile", "Result", "Run", "Sample", "SampleResult", "TableFile", "Tables",
    "__version__", "analyse", "hookimpl", "make_block", "make_design", "make_sample", "run", "to_beta", "to_m",
]  # fmt: skip
