"""Compile kernels ahead of their first use, by running engines on small simulated cohorts.

Images are built with it, and on a cluster it saves each of the first tasks from compiling for itself.
"""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from epiloom import simulate
from epiloom.engines import plugins
from epiloom.errors import InputError
from epiloom.planning import describe
from epiloom.planning.params import Params, merge
from epiloom.planning.settings import Settings
from epiloom.readers.scratch import Scratch
from epiloom.runtime import runner
from epiloom.runtime.examples import example, table_options


def warm(names: Sequence[str], folder: Path) -> None:
    arrays = partial(example, 6000, 40, altered=0.3, effect=2, domains=True, imprinted=True)
    cohort = arrays(cases=0.2, missing=0.01)
    cohorts = [
        cohort.write(folder / "array"),
        arrays(pairs=20).write(folder / "pairs", per_sample=True) | {"subject": "subject"},
        simulate.sequence(n_cpgs=6000, n_samples=12).write(folder / "reads"),
    ]
    with closing(Scratch(folder)) as scratch:  # as only a large matrix would
        scratch.append(np.zeros(1))
        scratch.read_unmapped(np.arange(1), 1)
    engines = [name for name in names if plugins.load(name).engine.kind != "finder"]
    finder = Settings.model_fields["finder"].default
    alone = {name: {"engines": name} | table_options([name], cohort.tables, folder / "array") for name in engines}
    runs = [each | alone[name] for name in engines for each in cohorts]
    idats = simulate.write_idats(cohort, folder / "idats")
    runs += [idats | alone[name] for name in engines if plugins.load(name).engine.kind == "screen"]
    runs += [cohorts[0] | alone[name] | {"covariates": ""} | choice for name in engines for choice in _choices(name)]
    if tests := [name for name in engines if plugins.load(name).engine.kind == "region-test"]:
        runs += [cohorts[0] | {"engines": tests[0]} | choice for choice in _choices(finder)]
        runs += [cohorts[0] | {"engines": tests[0], "finder": name} for name in names if name not in engines]
    for number, options in enumerate(runs):
        try:
            runner.run_params(merge(options, {"outdir": str(folder / str(number)), "threads": 1}))
        except InputError as refusal:  # not every engine takes every kind of cohort
            print(f"{options['engines']}: {refusal}")


def _choices(name: str) -> Iterator[Params]:
    """Each other value of each option that has a list of them: these select code that the defaults do not reach."""
    for option in describe.options(plugins.load(name).engine.options):
        for choice in option.choices:
            if choice != option.default_text:
                yield {f"{name}.{option.name}": choice}


def main() -> None:
    if kernels := os.environ.get("EPILOOM_KERNELS"):
        os.environ["NUMBA_CACHE_DIR"] = kernels
    with tempfile.TemporaryDirectory() as scratch:
        warm(sys.argv[1:] or list(plugins.installed()), Path(scratch))
