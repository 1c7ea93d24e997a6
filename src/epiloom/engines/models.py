"""Driver of segmenters and screens, which keep a model and apply it to each sample."""

from dataclasses import replace

import pandas as pd

from epiloom.data import Model, Sample, SampleResult
from epiloom.engines.context import Context
from epiloom.support.store import stack

VERDICTS = "host.verdicts"  # the host's own rows, beside a screen's


def pool(context: Context, key: str) -> None:
    rows = stack([context.call("pool", sample=sample) for sample in context.samples(key)])
    context.work.save(context.own(f"rows/{key}.zip"), rows)


def fit(context: Context, key: str) -> None:
    rows = context.call("fit", block=context.block(key), learned=context.learned)
    context.work.save(context.own(f"rows/{key}.zip"), rows)


def train(context: Context) -> None:
    """Keep the stored model if it suits this run, or else one that is trained on the pools or fits."""
    if context.job.stored:
        model = context.stored_model()
        context.once("model", lambda: context.call("reopen", model=model) or model)
    else:
        model = context.call("train", rows=context.work.stacked(context.own("rows")), learned=context.learned)
    context.keep_model(model)


def apply(context: Context, key: str) -> None:
    rows, pages, verdicts = {}, {}, []
    for sample in context.samples(key):
        result = _result(context, sample)
        rows[sample.name], record = result.rows, context.keep_sample(sample.name, result)
        verdicts.append((sample.name, record.get("result") or "no-call", record.get("reason") or ""))
        if result.page or context.job.kind == "screen":
            pages[sample.name] = {"record": record, "sections": [each.model_dump(mode="json") for each in result.page]}
    tables = stack(list(rows.values()))
    for name, table in tables.items():
        counts = [len(each.get(name, ())) for each in rows.values()]
        table.insert(0, "sample", pd.array(list(rows), dtype="str").repeat(counts))
    if context.job.kind == "screen":
        tables[VERDICTS] = pd.DataFrame(verdicts, columns=["sample", "result", "reason"], dtype="str")
    context.work.save(context.own(f"apply/{key}.zip"), tables)
    if pages:
        context.work.save(f"pages/{key}.{context.job.name}.zip", {"pages": pages})


def _result(context: Context, sample: Sample) -> SampleResult:
    """A screen is not shown the values of a sample that failed QC, and whatever it answers, that is a no-call."""
    problem = context.run.failed.get(sample.name) if context.job.kind == "screen" else None
    if problem:
        sample = Sample(sample.name, sample.sites.iloc[:0], sample.beta[:0], problem=problem)
    result = context.call("apply", sample=sample, model=open_model(context))
    if problem and result.record.get("result") != "no-call":
        return replace(result, record={"result": "no-call", "reason": problem}, files={}, page=[])
    return result


def finish(context: Context) -> None:
    tables = context.work.stacked(context.own("apply"))
    extra = {"verdicts": tables.pop(VERDICTS)} if VERDICTS in tables else {}
    result = context.call("report", tables=tables, top=None, model=open_model(context), learned={})
    if extra and {"sample", "result"} <= set(samples := result.tables.get("samples.tsv", ())):
        samples.loc[samples["sample"].isin(context.run.failed), "result"] = "no-call"
    context.finish(result, **extra)


def open_model(context: Context) -> Model:
    def reopened() -> Model:
        model = context.kept_model()
        return (context.job.stored and context.call("reopen", model=model)) or model

    return context.once("model", reopened)
