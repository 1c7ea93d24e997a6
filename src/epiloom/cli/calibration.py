"""`epiloom check ENGINE --calibration`."""

import click
import pandas as pd

from epiloom.engines import plugins
from epiloom.engines.jobs import check_options
from epiloom.errors import InputError
from epiloom.planning import params
from epiloom.runtime.calibration import calibrate
from epiloom.runtime.calibration_cohorts import mixed_tissue, own_cohort
from epiloom.runtime.null_designs import CELLS

ROW = "{:14} {:14} {:>10} {:>12} {:>6} {:>6}  {}"


def check_calibration(name: str, given: params.Params, runs: int) -> bool:
    """Print each cell's rows as they are ready. True if some cell was accepted and none fails."""
    engine, options = plugins.load(name).engine, params.options_of(given, name)
    if engine.kind != "region-test":
        raise InputError(f"--calibration is for region tests, and '{name}' is a {engine.kind}.")
    check_options(engine, options)
    cohort = {key: value for key, value in given.items() if not key.startswith(f"{params.snake(name)}.")}
    block = own_cohort(cohort) if cohort else mixed_tissue()
    rows, samples = block.values.shape
    whose = "of your" if cohort else "simulated"
    click.echo(f"{runs} null runs for each design, on {rows:,} CpGs of {samples:,} {whose} samples.")
    click.echo(ROW.format("Design", "Table", "p < 0.001", "Runs calling", "Power", "FDR", "Verdict"))
    verdicts = set()
    for cell in CELLS:
        for row in calibrate(name, block, cells=[cell], null_runs=runs, **options).to_dict("records"):
            shares = ((row["p_below_0.001"], 2), (row["runs_with_call"], 1), (row["power"], 0), (row["fdr"], 0))
            shown = ("-" if pd.isna(share) else f"{share:.{digits}%}" for share, digits in shares)
            click.echo(ROW.format(cell, row["table"], *shown, row["verdict"]))
            verdicts.add(row["verdict"])
    return "holds" in verdicts and "fails" not in verdicts
