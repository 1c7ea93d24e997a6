"""Driver of segmenters and screens, which keep a model and apply it to each sample."""

import pandas as pd

from epiloom.data import Model
from epiloom.engines.context import Context
from epiloom.support.store import stack


def pool(context: Context, key: str) -> None:
    rows = stack([context.call("pool", sample=sample) for sample in context.samples(key)])
    context.work.save(context.own(f"rows/{key}.zip"), rows)


def fit(context: Context, key: str) -> None:
    rows = context.call("fit", block=context.block(key), learned=context.learned)
    context.work.save(context.own(f"rows/{key}.zip"), rows)


def train(context: Context) -> None:
    """Keep the stored model if it suits this run, or else one that is trained on the pools or fits."""
    if context.job.stored:
        context.call("reopen", model=(model := context.stored_model()))
    else:
        model = context.call("train", rows=context.work.stacked(context.own("rows")), learned=context.learned)
    context.keep_model(model)


def apply(context: Context, key: str) -> None:
    rows, pages = {}, {}
    for sample in context.samples(key):
        result = context.call("apply", sample=sample, model=open_model(context))
        rows[sample.name], record = result.rows, context.keep_sample(sample.name, result)
        if result.page or context.job.kind == "screen":
            pages[sample.name] = {"record": record, "sections": [each.model_dump(mode="json") for each in result.page]}
    tables = stack(list(rows.values()))
    for name, table in tables.items():
        counts = [len(each.get(name, ())) for each in rows.values()]
        table.insert(0, "sample", pd.array(list(rows), dtype="str").repeat(counts))
    context.work.save(context.own(f"apply/{key}.zip"), tables)
    if pages:
        context.work.save(f"pages/{key}.{context.job.name}.zip", {"pages": pages})


def finish(context: Context) -> None:
    tables = context.work.stacked(context.own("apply"))
    context.finish(context.call("report", tables=tables, top=None, model=open_model(context), learned={}))


def open_model(context: Context) -> Model:
    def reopened() -> Model:
        model = context.kept_model()
        return (context.job.stored and context.call("reopen", model=model)) or model

    return context.once("model", reopened)
