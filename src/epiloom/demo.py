"""The demo: a simulated cohort in which every kind of engine has something to find."""

from pathlib import Path
from typing import Any

from epiloom import plugins, simulate


def write_demo(folder: Path) -> dict[str, Any]:
    """Write the inputs and their truth, and return the options that run the built-in engines on them."""
    cohort = simulate.cohort(n_cpgs=30_000, n_samples=60, cases=0.3, altered=0.06, domains=True, imprinted=True)
    return cohort.write(folder) | {"engines": ",".join(plugins.built_in())}
