"""The demo: a simulated cohort in which every kind of engine has something to find."""

import filecmp
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from epiloom import simulate
from epiloom.engines import plugins
from epiloom.engines.plan import plan
from epiloom.planning.params import Params
from epiloom.runtime.examples import example, table_options
from epiloom.runtime.publish import check_outdir, refuse_files


def write_demo(folder: Path) -> Params:
    """Write the inputs and their truth, and return the options that run the built-in engines on them."""
    cohort = example(30_000, 60, cases=0.3, altered=0.06, domains=True, imprinted=True)
    changes = simulate.copy_changes(cohort, [cohort.sheet["sample"][cohort.sheet["group"] == "case"].iloc[-1]], 200)
    replace(cohort, tables=cohort.tables | {"copy_changes": changes}).write(folder)  # as a matrix, for the manual
    options = simulate.write_idats(cohort, folder, copies=simulate.copies(cohort, changes), compress=True)
    return (
        options | {"engines": ",".join(plugins.built_in())} | table_options(plugins.built_in(), cohort.tables, folder)
    )


def set_up_demo(given: Params) -> Params:
    """Put the inputs into OUTDIR/demo if the run can start, and return its options.

    They are the same every time, so a file of the same name that differs is the user's.
    """
    with tempfile.TemporaryDirectory() as scratch:
        options = write_demo(Path(scratch))
        planned = plan(options | given)
        outdir = Path(planned.settings.outdir)
        check_outdir(outdir, planned.outputs)
        folder = outdir / "demo"
        if os.path.lexists(folder) and not folder.is_dir():
            refuse_files(outdir, ["demo"])
        names = {path.name for path in Path(scratch).iterdir()}
        there = {name for name in names if os.path.lexists(folder / name)}
        same, _, _ = filecmp.cmpfiles(scratch, folder, there, shallow=False)
        refuse_files(outdir, (f"demo/{name}" for name in there.difference(same)))
        folder.mkdir(parents=True, exist_ok=True)
        for name in names - there:
            shutil.copyfile(Path(scratch, name), folder / name)
    return {key: value.replace(scratch, str(folder)) for key, value in options.items()} | given
