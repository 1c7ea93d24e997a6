"""The check that an author runs on an engine: first in memory, where it is quick, and then as whole runs on files."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epiloom import simulate
from epiloom.contract import RESULTS, Needs
from epiloom.data import Block, Tables
from epiloom.design import Design
from epiloom.engines import plugins
from epiloom.engines.files import open_files
from epiloom.engines.jobs import plan_job
from epiloom.errors import InputError, PluginError
from epiloom.intervals import breaks
from epiloom.planning.params import Params, merge, options_of
from epiloom.runtime.examples import example, table_options
from epiloom.runtime.memory import Analysis, analyse, make_block, make_design, make_sample
from epiloom.runtime.runner import run_params
from epiloom.support import store
from epiloom.support.outputs import DIGITS

CPGS, SAMPLES = 6000, 40
NULL_RUNS = 10
MAX_RUNS_WITH_CALLS = 3  # an engine that holds an FDR of 0.05 exceeds this once in a thousand checks
LEVEL = 0.05
WHOLE_RUNS = ["two groups", "counts", "subjects", "continuous phenotype"]  # none has anything to find
FOUND = ["abnormal", "positive"]


@dataclass(frozen=True)
class Trial:
    """An engine with its options, and a cohort to try it on."""

    run: Callable[..., Analysis]
    needs: Needs
    block: Block
    design: Design


def check_engine(name: str, **options: Any) -> dict[str, str | None]:
    """Each check by name, with what is wrong, or None where it passed."""
    kind = plugins.load(name).engine.kind
    if kind == "finder":
        raise InputError(f"'{name}' is a finder. The check is for the engines that --engines takes.")
    with tempfile.TemporaryDirectory() as scratch:
        folder, given = Path(scratch), merge({name: options})
        trial = partial(_trial, name, given, folder)
        planted = trial(0, altered=0.2, domains=True, imprinted=True, patients=2)
        runs = {label: _whole_run(name, given, folder / label, planted.needs, label) for label in WHOLE_RUNS}
        if kind == "follow-up":  # which sees only what other engines wrote
            return runs
        try:
            return _in_memory(name, kind, planted, trial) | runs
        except InputError:
            raise
        except Exception as error:
            return {"analysis in memory": f"{type(error).__name__}: {error}"} | runs


def _in_memory(name: str, kind: str, planted: Trial, trial: Callable[..., Trial]) -> dict[str, str | None]:
    run, block, design = planted.run, planted.block, planted.design
    first = run(block, design)
    findings = {
        "determinism": _difference(_tables(first), _tables(run(block, design))),
        "block independence": _difference(_tables(first), _tables(run(_cut(block, planted.needs), design))),
    }
    nulls = (each.run(each.block, each.design) for each in map(trial, range(1, NULL_RUNS + 1)))
    if kind == "region-test":
        nothing = run(block.take(np.array([0, CPGS // 2])), design)
        null = _null_regions([each.result.tables["regions.tsv"] for each in nulls])
        return {"columns": _region_columns(first, nothing, design), **findings, "null calibration": null}
    findings = {
        "columns": None if "samples.tsv" in first.result.tables else 'there is no table "samples.tsv"'
    } | findings
    if kind == "covariate":
        return findings
    return findings | {
        "stored model": _stored(name, planted, first),
        "null calibration": _null_samples(next(nulls), kind),
    }


def _trial(
    name: str, given: Params, folder: Path, seed: int, altered: float = 0, patients: int = 0, **truth: Any
) -> Trial:
    cohort = example(CPGS, SAMPLES, seed, patients, missing=0.005, altered=altered, **truth)
    design = make_design(cohort.sheet, phenotype="group", baseline="control", covariates="age,sex")
    options = options_of(_tables_for(name, cohort, folder / str(seed)) | given, name)
    job = plan_job(name, options, design)
    block = make_block(
        cohort.sites, cohort.beta, intensity=simulate.total_signals(cohort) if job.needs.signals else None
    )
    run = partial(analyse, name, files=open_files(plugins.load(name).engine, job.files), **options)
    return Trial(run, job.needs, block.take(np.flatnonzero(block.sites["chrom"] != "chrX")), design)


def _tables_for(name: str, cohort: simulate.Simulated, folder: Path) -> Params:
    folder.mkdir(parents=True, exist_ok=True)
    options = table_options([name], cohort.tables, folder)
    for path in map(Path, options.values()):
        cohort.tables[path.stem].to_csv(path, sep="\t", index=False, na_rep="NA")
    return options


def _whole_run(name: str, given: Params, folder: Path, needs: Needs, label: str) -> str | None:
    """An engine may refuse any but the first of these studies, in words. It may not crash on one."""
    cohort = example(
        CPGS, SAMPLES, NULL_RUNS + 1, 0, altered=0, imprinted=True, pairs=SAMPLES // 2 * (label == "subjects")
    )
    cohort.sheet["dose"] = np.random.default_rng(1).normal(size=SAMPLES).round(3)
    if label == "counts":
        study = simulate.sequence(CPGS, SAMPLES // 2, depth=(30, 15), paired=False, altered=0).write(folder)
    else:
        study = simulate.write_idats(cohort, folder) if needs.signals else cohort.write(folder)
    if label == "subjects":
        study["subject"] = "subject"
    if label == "continuous phenotype":
        study |= {"phenotype": "dose", "baseline": None}
    kind = plugins.load(name).engine.kind
    # A follow-up needs something to follow.
    tests = [each for each in plugins.built_in() if plugins.load(each).engine.kind == "region-test"][-1:] * (
        kind == "follow-up"
    )
    chosen = {"engines": [*tests, name], "outdir": str(folder / "results"), "blocks": 2, "threads": 1}
    try:
        run_params(merge(study, _tables_for(name, cohort, folder), given, chosen))
    except InputError as error:
        return str(error) if label == WHOLE_RUNS[0] or isinstance(error, PluginError) else None
    except Exception as error:
        return f"the run crashed: {type(error).__name__}: {error}"
    if kind != "region-test":
        return None
    return _null_regions([pd.read_csv(folder / "results" / name / "regions.tsv", sep="\t")])


def _cut(block: Block, needs: Needs) -> list[Block]:
    """Uneven blocks, the first as small as can be."""
    starts = np.flatnonzero(breaks(block.sites, np.inf if needs.whole_chromosomes else max(1000, needs.gap)))
    edges = np.unique([0, *starts[1:2], *starts[:: 1 + len(starts) // 4], len(block.sites)])
    return [block.take(slice(first, stop)) for first, stop in pairwise(edges)]


def _tables(analysis: Analysis) -> Tables:
    files = {
        pattern.format(name): each
        for name, sample in analysis.samples.items()
        for pattern, each in sample.files.items()
    }
    return analysis.result.tables | files


def _difference(expected: Tables, found: Tables) -> str | None:
    if expected.keys() != found.keys():
        return f"the tables are not the same ones: {', '.join(sorted(expected.keys() ^ found.keys()))}"
    for name, table in expected.items():
        try:
            pd.testing.assert_frame_equal(
                table, found[name], check_dtype=False, check_categorical=False, rtol=10.0**-DIGITS, atol=1e-12
            )
        except AssertionError as error:
            return f"{name} differs: {' '.join(str(error).split())[:200]}"
    return None


def _region_columns(analysis: Analysis, nothing: Analysis, design: Design) -> str | None:
    regions = analysis.result.tables["regions.tsv"]
    fitted = regions[regions["status"] == "ok"]
    headers = [{name: list(table) for name, table in each.result.tables.items()} for each in (analysis, nothing)]
    faults = {
        "no region was fitted": fitted.empty,
        "the tables or their columns differ when there is no region": headers[0] != headers[1],
        "a contrast is not one of design.contrasts": not regions["contrast"].isin(design.contrasts).all(),
        "a region appears twice for one contrast": regions.duplicated(["region", "contrast"]).any(),
        "a p or q lies outside 0 to 1": not regions[["p", "q"]].stack().dropna().between(0, 1).all(),
        'a row with status "ok" has no finite effect': not np.isfinite(fitted["effect"]).all(),
        "`significant` is not true or false": regions["significant"].dtype != bool,
    }
    return "; ".join(fault for fault, present in faults.items() if present) or None


def _null_regions(tables: list[pd.DataFrame]) -> str | None:
    with_calls = sum(table["significant"].any() for table in tables)
    if with_calls > MAX_RUNS_WITH_CALLS:
        return f"regions were called in {with_calls} of {len(tables)} cohorts with no difference between the groups"
    p = pd.concat([table["p"] for table in tables]).dropna()
    return _too_many(p < LEVEL, f"null p-values are below {LEVEL}")


def _null_samples(null: Analysis, kind: str) -> str | None:
    if kind == "segmenter":
        found = [name for name, domains in null.result.domains.items() if len(domains)]
        return f"shared {' and '.join(found)} domains were called in a cohort that has none" if found else None
    results = pd.Series([sample.record.get("result") for sample in null.samples.values()])
    if not results.isin(RESULTS).all():
        return f"a record's `result` is not one of {', '.join(RESULTS)}"
    return _too_many(results.isin(FOUND), "healthy samples are abnormal")


def _too_many(errors: pd.Series, what: str) -> str | None:
    allowed = LEVEL + 3 * np.sqrt(LEVEL * (1 - LEVEL) / max(len(errors), 1))
    return f"{errors.mean():.1%} of {len(errors):,} {what}" if errors.mean() > allowed else None


def _stored(name: str, trial: Trial, first: Analysis) -> str | None:
    """A case gets the same rows alone, from the stored model, as in the run that trained it."""
    assert first.model is not None
    with tempfile.TemporaryDirectory() as folder:
        try:
            store.save_model(Path(folder, "model"), name, first.model)
        except (TypeError, ValueError, AttributeError, PluginError) as error:
            return f"it cannot be saved as JSON and plain arrays: {error}"
        model = store.load_model(Path(folder, "model"), name)
    block, design, column = trial.block, trial.design, int(np.argmax(trial.design.group))
    case, totals = design.samples[column], None if block.intensity is None else block.intensity[:, column]
    sample = make_sample(case, block.sites, block.beta()[:, column], intensity=totals)
    again = trial.run([sample], make_design(design.sheet.keep([case]).columns), stored=model)
    same = first.samples[case].record.get("result") == again.samples[case].record.get("result")
    return _difference(first.samples[case].files, again.samples[case].files) or (None if same else "the result differs")
