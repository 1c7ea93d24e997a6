"""The check that an author runs on an engine: `epiloom check NAME`, or `check_engine` in a test. Public."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epiloom import simulate
from epiloom.contract import Needs
from epiloom.data import Block, Tables
from epiloom.design import Design
from epiloom.engines import plugins
from epiloom.engines.jobs import check_options, needs_of
from epiloom.errors import InputError
from epiloom.intervals import breaks
from epiloom.runtime.memory import Analysis, analyse, make_block, make_design, make_sample
from epiloom.support import store
from epiloom.support.outputs import DIGITS

CPGS, SAMPLES = 6000, 40
NULL_RUNS = 10
MAX_RUNS_WITH_CALLS = 3  # an engine that holds an FDR of 0.05 exceeds this once in a thousand checks
LEVEL = 0.05


def check_engine(name: str, **options: Any) -> dict[str, str | None]:
    """Each check by name, with what is wrong, or None where it passed."""
    plugin = plugins.load(name)
    if plugin.engine.kind == "finder":
        raise InputError(f"'{name}' is a finder. The check is for region tests, segmenters and screens.")
    run: Callable[..., Analysis] = partial(analyse, name, **options)
    block, design = _cohort(0, altered=0.2, domains=True, imprinted=True)
    needs = needs_of(plugin, design, check_options(plugin.engine, options))
    first = run(block, design)
    findings = {
        "determinism": _difference(_tables(first), _tables(run(block, design))),
        "block independence": _difference(_tables(first), _tables(run(_cut(block, needs), design))),
    }
    nulls = (run(*_cohort(seed, altered=0)) for seed in range(1, NULL_RUNS + 1))
    if plugin.engine.kind == "region-test":
        nothing = run(block.take(np.array([0, CPGS // 2])), design)
        return {
            "columns": _region_columns(first, nothing, design),
            **findings,
            "null calibration": _null_regions(list(nulls)),
        }
    columns = None if "samples.tsv" in first.result.tables else 'the report has no table "samples.tsv"'
    null = _null_samples(next(nulls), plugin.engine.kind)
    return {
        "columns": columns,
        **findings,
        "stored model": _stored(name, run, first, block, design),
        "null calibration": null,
    }


def _cohort(seed: int, **truth: Any) -> tuple[Block, Design]:
    cohort = simulate.cohort(CPGS, SAMPLES, seed, missing=0.005, **truth)
    design = make_design(cohort.sheet, phenotype="group", baseline="control", covariates="age,sex")
    block = make_block(cohort.sites, cohort.beta)
    return block.take(np.flatnonzero(block.sites["chrom"] != "chrX")), design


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


def _null_regions(nulls: list[Analysis]) -> str | None:
    tables = [each.result.tables["regions.tsv"] for each in nulls]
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
    if not results.isin(["normal", "abnormal", "no-call"]).all():
        return 'a record has no `result` of "normal", "abnormal" or "no-call"'
    return _too_many(results == "abnormal", "healthy samples are abnormal")


def _too_many(errors: pd.Series, what: str) -> str | None:
    allowed = LEVEL + 3 * np.sqrt(LEVEL * (1 - LEVEL) / max(len(errors), 1))
    return f"{errors.mean():.1%} of {len(errors):,} {what}" if errors.mean() > allowed else None


def _stored(name: str, run: Any, first: Analysis, block: Block, design: Design) -> str | None:
    """A case gets the same rows alone, from the stored model, as in the run that trained it."""
    assert first.model is not None
    with tempfile.TemporaryDirectory() as folder:
        try:
            store.save_model(Path(folder, "model"), name, first.model)
        except (TypeError, ValueError, AttributeError) as error:
            return f"it cannot be saved as JSON and plain arrays: {error}"
        model = store.load_model(Path(folder, "model"), name)
    column = int(np.argmax(design.group))
    case = design.samples[column]
    alone = make_design(design.sheet.keep([case]).columns)
    again = run([make_sample(case, block.sites, block.beta()[:, column])], alone, stored=model)
    return _difference(first.samples[case].files, again.samples[case].files) or (
        None
        if first.samples[case].record.get("result") == again.samples[case].record.get("result")
        else "the result differs"
    )
