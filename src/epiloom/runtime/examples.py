"""Simulated cohorts on which any built-in engine can run, with no download: for the demo, the check and warming."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from epiloom import simulate
from epiloom.engines import plugins
from epiloom.planning.options import tagged
from epiloom.planning.params import Params, snake


def example(n_cpgs: int, n_samples: int, seed: int = 1, patients: int = 2, **truth: Any) -> simulate.Simulated:
    """With stand-ins for other people's tables, and with `patients` cases who show a syndrome."""
    cohort = simulate.with_traits(simulate.cohort(n_cpgs, n_samples, seed, **truth), seed)
    return simulate.with_syndromes(cohort, patients=patients)


def table_options(engines: Iterable[str], tables: Container[str], folder: Path) -> Params:
    """Gives each of these tables, which a cohort wrote into `folder`, to the options of its name."""
    return {
        f"{snake(engine)}.{option}": str(folder / f"{option}.tsv")
        for engine in engines
        for option in tagged(plugins.load(engine).engine.options, "table")
        if option in tables
    }
