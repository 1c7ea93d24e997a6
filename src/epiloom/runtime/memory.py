"""Running an engine on tables in memory, with no files, QC or report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical, genome_order
from epiloom.contract import Run
from epiloom.data import Array, Block, Model, Result, Sample, SampleResult, Scale, Tables
from epiloom.design import Design, Roles, Sheet, build_design
from epiloom.engines import plugins
from epiloom.engines.context import Context
from epiloom.engines.jobs import check_options, plan_job
from epiloom.engines.models import open_model
from epiloom.planning.options import tagged
from epiloom.planning.schedule import engine_steps
from epiloom.planning.settings import Settings
from epiloom.runtime.loop import run_steps
from epiloom.support.limits import MAX_READS
from epiloom.support.store import stack
from epiloom.support.workspace import Workspace
lazy from epiloom.stats.thinning import thin_counts


@dataclass(frozen=True)
class Analysis:
    result: Result  # a region test's table is result.tables["regions.tsv"]
    model: Model | None = None
    samples: dict[str, SampleResult] = field(default_factory=dict)


def make_design(sheet: pd.DataFrame | Mapping[str, Any], **roles: Any) -> Design:
    """A design from a table with a `sample` column, and `phenotype=`, `baseline=`, `covariates=` and so on."""
    table = pd.DataFrame(sheet)
    cells = {name: [None if pd.isna(cell) else str(cell) for cell in table[name]] for name in table}
    return build_design(Sheet(columns=cells), Roles(**roles))


def make_block(
    sites: pd.DataFrame, values: Array, scale: Scale = "beta", clip: float = 0.01, intensity: Array | None = None
) -> Block:
    """A block from `chrom` and `pos` in any order, and values with a column for each of the design's samples."""
    sites, order = _sorted_sites(sites)
    return Block(
        sites, np.asarray(values)[order], scale, clip, intensity=None if intensity is None else intensity[order]
    )


def make_sample(
    name: str, sites: pd.DataFrame, beta: Array, coverage: Array | None = None, intensity: Array | None = None
) -> Sample:
    sites, order = _sorted_sites(sites)
    reads = None if coverage is None else np.minimum(coverage, MAX_READS).astype(np.uint16)[order]
    return Sample(
        name,
        sites,
        np.asarray(beta, dtype=np.float32)[order],
        reads,
        intensity=None if intensity is None else intensity[order],
    )


@dataclass(frozen=True)
class _Memory(Workspace):
    items: dict[str, Any] = field(default_factory=dict)

    def keys(self, folder: str) -> list[str]:
        return sorted(path.stem for path in map(Path, self.items) if path.parent == Path(folder))

    def save(self, name: str, items: Any) -> None:
        self.items[name] = items

    def load(self, name: str) -> Any:
        return self.items.get(name, {})

    def stacked(self, folder: str) -> dict[str, Any]:
        return stack([self.load(f"{folder}/{key}.zip") for key in self.keys(folder)])


@dataclass
class _InMemory(Context):
    """Gives the data as it was given, and keeps the answers."""

    model: Model | None = None
    given: dict[str, Tables] = field(default_factory=dict)
    answers: dict[str, SampleResult] = field(default_factory=dict)
    large: list[Tables] = field(default_factory=list)
    result: Result = field(default_factory=Result)

    def block(self, key: str) -> Block:
        block = self.work.load(f"blocks/{key}")["block"]
        plain = block.coverage is not None and block.scale == "beta" and block.regions is None
        if plain and self.job.kind in ("finder", "region-test") and not self.job.needs.counts:
            return thin_counts(block, self.design, self.run.seed)
        return block

    def samples(self, key: str) -> list[Sample]:
        return self.work.load(f"samples/{key}")["samples"]

    def annotate(self, regions: pd.DataFrame) -> pd.DataFrame:
        return regions

    def others_tables(self) -> dict[str, Tables]:
        return self.given

    def stored_model(self) -> Model:
        return replace(self.kept_model(), private={})

    def keep_model(self, model: Model) -> None:
        self.model = model

    def kept_model(self) -> Model:
        assert self.model is not None
        return self.model

    def keep_sample(self, name: str, result: SampleResult) -> dict[str, Any]:
        self.answers[name] = result
        return result.record

    def keep_rows(self, name: str, key: str, rows: pd.DataFrame) -> None:
        self.large.append({name: rows})

    def about(self) -> dict[str, Any]:
        return {}

    def finish(self, result: Result, **extra: Any) -> None:
        tables = {name: table for name, table in result.tables.items() if name != "regions.bed"}
        self.result = replace(result, tables=tables | stack(self.large))


def analyse(
    engine: str,
    data: Block | Sequence[Block] | Sequence[Sample] | Mapping[str, Tables],
    design: Design,
    *,
    run: Run | None = None,
    files: Tables | None = None,
    stored: Model | None = None,
    **options: Any,
) -> Analysis:
    """Run one engine through all its steps. Blocks without `regions` get the default finder's.

    A follow-up takes other engines' tables, by engine.
    """
    parts: list[Any] = [data] if isinstance(data, Block) else [] if isinstance(data, Mapping) else list(data)
    blocks = [part for part in parts if isinstance(part, Block)]
    samples = [part for part in parts if isinstance(part, Sample)]
    n_cpgs = sum(len(each.sites) for each in blocks or samples[:1])
    counts, signals = (any(getattr(each, key) is not None for each in parts) for key in ("coverage", "intensity"))
    run = run or Run(counts=counts, signals=signals, n_cpgs=n_cpgs)
    if stored is not None:
        options |= dict.fromkeys(tagged(plugins.load(engine).engine.options, "model")[:1], "in memory")
    jobs = [plan_job(engine, options, design)]
    if jobs[0].needs.regions:
        jobs[0].finder = Settings.model_fields["finder"].default
        jobs.append(plan_job(Settings.model_fields["finder"].default, {}, design))
    steps, work = engine_steps(jobs), _Memory(Path())
    for number, block in enumerate(blocks, 1):
        work.save(f"blocks/{number:05}", {"block": block})
    if any(step.over == "samples" for step in steps):
        work.save("samples/00000", {"samples": samples or _columns(blocks, design)})
    contexts = {
        job.name: _InMemory(
            job, design, check_options(plugins.load(job.name).engine, job.options), run, files or {}, work
        )
        for job in jobs
    }
    own = contexts[engine]
    own.model, own.given = stored, dict(data) if isinstance(data, Mapping) else {}
    run_steps(steps, work, open_engine=lambda name, _: contexts[name])
    return Analysis(own.result, own.model and open_model(own), own.answers)


def _columns(blocks: list[Block], design: Design) -> list[Sample]:
    sites = pd.concat([block.sites for block in blocks], ignore_index=True)
    beta = np.concatenate([block.beta() for block in blocks]).T.astype(np.float32, order="C")
    signals = [block.intensity for block in blocks if block.intensity is not None]
    totals = np.concatenate(signals).T.astype(np.float32, order="C") if signals else [None] * len(beta)
    columns = zip(design.samples, beta, totals, strict=True)
    return [Sample(name, sites, values, intensity=total) for name, values, total in columns]


def _sorted_sites(sites: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    chrom = sites["chrom"].astype(str).astype("category").map(canonical)
    chrom = pd.Categorical(chrom, categories=genome_order(chrom.unique()))
    order = np.lexsort((sites["pos"], chrom.codes))
    sites = sites.assign(chrom=chrom, pos=sites["pos"].astype(np.int32))
    return sites.filter(["chrom", "pos", "probe"]).iloc[order].reset_index(drop=True), order
