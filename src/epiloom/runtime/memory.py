"""Running an engine on tables in memory, with no files, QC or report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical, genome_order
from epiloom.contract import Run
from epiloom.data import Array, Block, Model, Result, Sample, SampleResult, Scale, Tables
from epiloom.design import Design, Roles, Sheet, build_design
from epiloom.engines import plugins, rounds
from epiloom.engines.finding import find_regions
from epiloom.engines.jobs import check_options, needs_of, tagged
from epiloom.planning.settings import Settings
from epiloom.support.limits import MAX_READS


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


def make_block(sites: pd.DataFrame, values: Array, scale: Scale = "beta", clip: float = 0.01) -> Block:
    """A block from `chrom` and `pos` in any order, and values with a column for each of the design's samples."""
    sites, order = _sorted_sites(sites)
    return Block(sites, np.asarray(values)[order], scale, clip)


def make_sample(name: str, sites: pd.DataFrame, beta: Array, coverage: Array | None = None) -> Sample:
    sites, order = _sorted_sites(sites)
    reads = None if coverage is None else np.minimum(coverage, MAX_READS).astype(np.uint16)[order]
    return Sample(name, sites, np.asarray(beta, dtype=np.float32)[order], reads)


def analyse(
    engine: str,
    data: Block | Sequence[Block] | Sequence[Sample],
    design: Design,
    *,
    run: Run | None = None,
    files: Tables | None = None,
    stored: Model | None = None,
    **options: Any,
) -> Analysis:
    """Run one engine through all its rounds. Blocks without `regions` get the default finder's."""
    parts: list[Block | Sample] = [data] if isinstance(data, Block) else list(data)
    blocks = [part for part in parts if isinstance(part, Block)]
    samples = [part for part in parts if isinstance(part, Sample)]
    run = run or Run(counts=parts[0].coverage is not None, n_cpgs=sum(len(each.sites) for each in blocks or parts[:1]))
    if stored is not None:
        options |= dict.fromkeys(tagged(plugins.load(engine).engine.options, "model"), "in memory")
    task = _task(engine, design, options, run, files or {})
    needs = needs_of(task.plugin, design, task.options)
    if task.plugin.engine.kind != "region-test":
        return _analyse_samples(task, blocks, samples or _columns(blocks, design), stored)
    if needs.regions:
        finder = _task(Settings.model_fields["finder"].default, design, {}, run, {})
        blocks = [
            replace(block, regions=find_regions(finder, block)) if block.regions is None else block for block in blocks
        ]
    fitted, learned = _fit(task, blocks)
    regions = rounds.gather(task, fitted["regions"], learned)
    selected = rounds.select(regions)
    details = [rounds.detail(task, block, selected, str(i)) for i, block in enumerate(blocks)]
    top = rounds.top_block(rounds.stack([top for _, top in details]))
    return Analysis(rounds.report_regions(task, regions, rounds.stack([each for each, _ in details]), top))


def _task(name: str, design: Design, options: dict[str, Any], run: Run, files: Tables) -> rounds.Task:
    plugin = plugins.load(name)
    return rounds.Task(plugin, design, check_options(plugin.engine, options), run, files)


def _fit(task: rounds.Task, blocks: list[Block]) -> tuple[Any, Any]:
    surveys = [task.call("survey", block=block) or {} for block in blocks]
    learned = task.call("learn", rows=rounds.stack(surveys)) or {}
    return rounds.stack([rounds.fit(task, block, learned, str(i)) for i, block in enumerate(blocks)]), learned


def _analyse_samples(task: rounds.Task, blocks: list[Block], samples: list[Sample], stored: Model | None) -> Analysis:
    if stored is not None:
        stored = replace(stored, private={})
        model = task.call("reopen", model=stored) or stored
    elif task.plugin.engine.kind == "screen":
        rows, learned = _fit(task, blocks)
        model = task.call("train", rows=rows, learned=learned)
    else:
        rows = rounds.stack([task.call("pool", sample=sample) for sample in samples])
        model = task.call("train", rows=rows, learned={})
    results = {sample.name: task.call("apply", sample=sample, model=model) for sample in samples}
    rows = rounds.labelled_rows({name: result.rows for name, result in results.items()})
    return Analysis(rounds.report_samples(task, rows, model), model, results)


def _columns(blocks: list[Block], design: Design) -> list[Sample]:
    sites = pd.concat([block.sites for block in blocks], ignore_index=True)
    beta = np.concatenate([block.beta() for block in blocks]).T.astype(np.float32, order="C")
    return [Sample(name, sites, values) for name, values in zip(design.samples, beta, strict=True)]


def _sorted_sites(sites: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
    chrom = sites["chrom"].astype(str).astype("category").map(canonical)
    chrom = pd.Categorical(chrom, categories=genome_order(chrom.unique()))
    order = np.lexsort((sites["pos"], chrom.codes))
    sites = sites.assign(chrom=chrom, pos=sites["pos"].astype(np.int32))
    return sites.filter(["chrom", "pos", "probe"]).iloc[order].reset_index(drop=True), order
