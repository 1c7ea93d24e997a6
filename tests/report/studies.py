"""Hand-made results, as any third party's engine would leave them, and the report step run on them."""

import numpy as np
import pandas as pd

from epiloom.contract import Needs, Run
from epiloom.design import Sheet
from epiloom.engines.regions import best
from epiloom.ingest.cohort import Cohort
from epiloom.intervals import region_names
from epiloom.planning.jobs import Job
from epiloom.planning.run_plan import RunPlan
from epiloom.planning.settings import Settings
from epiloom.report.collect import report
from epiloom.sections import Bars, Choice, Heatmap, Plot, Ranges, Section, Series, Table, Text, Tracks, Upset
from epiloom.support import store

MARKUP = '</script><img src=x onerror="window.ran=1"><b>\'&amp;{{7*7}}<!--'
CPGS = 4  # in each region


def job(name, kind="region-test", **options):
    return Job(
        name=name,
        kind=kind,
        description=f"About {name}",
        citation=f"A paper on {name}.",
        version="1.2",
        digest="0",
        options=options,
        files={},
        stores=None,
        needs=Needs(),
    )


def regions(count=200, hits=range(12), contrast="case vs control", shift=0, chromosomes=2, **columns):
    """Regions of 100 bases, 1,000 apart. The first hit is the best."""
    rng, row = np.random.default_rng(1), np.arange(count)
    significant = np.isin(row, hits)
    p = np.where(significant, 1e-12 * (row + 1), rng.uniform(size=count))
    chrom = pd.Series([f"chr{1 + each * chromosomes // count}" for each in row], dtype=str)
    table = pd.DataFrame({"chrom": chrom, "start": 1000 * (row + 1) + shift, "end": 1000 * (row + 1) + 100 + shift})
    own = {
        "region": region_names(table),
        "n_cpgs": CPGS,
        "contrast": contrast,
        "effect": np.where(significant, 1.0, rng.normal(0, 0.1, count)),
        "se": 0.1,
        "p": p,
        "q": np.minimum(1, p * count),
        "significant": significant,
        "status": "ok",
        "gene": [f"GENE{each}" for each in row],
        "distance": 0,
        "context": np.where(row % 4, "intron", "promoter"),
        "island": "shore",
    }
    return table.assign(**own | columns)


def sheet(count=12, levels=("control", "case"), phenotype="group"):
    rows = range(count)
    return {
        "sample": [f"S{row + 1}" for row in rows],
        phenotype: [levels[row % len(levels)] for row in rows],
        "age": [str(5 + row * 7 % 97) for row in rows],
        "surname": ["Confidential"] * count,
    }


def result(name, table=None, *, kind="region-test", options=None, sections=(), adjusts=False, **items):
    return {
        "job": job(name, kind, **options or {}).model_dump(mode="json") | {"adjusts": adjusts},
        "libraries": {"numpy": "2.0"},
        "summary": f"Summary of {name}.",
        "methods": f"Methods of {name}.",
        "warnings": [],
        "sections": [section.model_dump(mode="json") for section in sections],
        **({} if table is None else {"regions": table}),
        **items,
    }


def write_report(folder, results, columns=None, *, cohort=None, checks=None, launch=None, elsewhere=None, **options):
    """Returns the results folder and the closing summary."""
    rows = Sheet(columns=columns or sheet())
    given = {"input": "sheet.csv", "genome": "hg19", "phenotype": "group", "baseline": "control", "covariates": "age"}
    settings = Settings(**given | options, engines=[each["job"]["name"] for each in results])
    needs = dict.fromkeys(["tests_regions", "screens", "needs_blocks", "needs_samples", "whole_chromosomes"], False)
    plan = RunPlan(
        version="0", digest="0", settings=settings, sheet=rows, files={}, gap=1000, outputs=[], libraries={}, **needs
    )
    cohort = Cohort(
        run=Run(genome=settings.genome, n_cpgs=5000), sheet=rows, roles=settings, min_coverage=5, **cohort or {}
    )
    checks = {"sample": rows.samples, "missing": np.linspace(0, 0.1, len(rows.samples))} | (checks or {})
    store.save(folder / "qc.zip", {"samples": pd.DataFrame(checks).assign(status="pass"), "sections": []})
    paths = [folder / f"{i}.zip" for i in range(len(results))]
    for path, items in zip(paths, results, strict=True):
        top = _top(items["regions"], len(rows.samples) - len(cohort.excluded)) if "regions" in items else {}
        store.save(path, top | items)
    finder = folder / "finder.zip"
    store.save(finder, {"job": job("finder", "finder", min_cpgs=3).model_dump(mode="json"), "libraries": {}})
    out = folder / "out"
    return out, report(plan, cohort, finder, folder / "qc.zip", paths[::-1], out, launch or {}, elsewhere or {})


def _top(table, n_samples):
    top = best(table).reset_index(drop=True)
    pos = (top["start"].to_numpy()[:, None] + np.linspace(1, 100, CPGS).astype(int)).ravel()
    return {
        "top/regions": top.assign(first=top.index * CPGS, stop=(top.index + 1) * CPGS),
        "top/sites": pd.DataFrame({"chrom": top["chrom"].repeat(CPGS).to_numpy(), "pos": pos}),
        "top/m": np.random.default_rng(2).normal(size=(len(pos), n_samples)),
    }


def every_kind(word, count=3):
    """A section with each kind of content, and `word` wherever there is text."""
    words, values = [word] * count, [1.5, None, -2.0][:count]
    text = {"title": word, "caption": word}
    marks = [
        Series(name=word, mark=mark, x=values, y=values, y2=values, labels=words) for mark in ("points", "line", "band")
    ]
    figures = [
        Plot(x_label=word, y_label=word, series=marks, **text),
        Plot(x_label=word, y_label=word, series=[], x_spans={word: (0, 1)}, **text),
        Bars(value_label=word, categories=words, series={word: values, "__proto__": values}, stacked=True, **text),
        Heatmap(value_label=word, rows=words, columns=words, values=[values] * count, **text),
        Tracks(x_label=word, track=words, start=[0] * count, end=[5] * count, state=words, **text),
        Ranges(value_label=word, labels=words, value=values, low=values, high=values, flagged=[True] * count, **text),
        Upset(value_label=word, sets=[word], combinations=[[word]] * count, counts=[2] * count, **text),
    ]
    others = [
        Text(text=word, **text),
        Table(columns={word: words, "n": values}, **text),
        Choice(figures=figures, **text),
    ]
    return Section(title=word, description=word, content=[*figures, *others])
