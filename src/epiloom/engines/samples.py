"""Steps of the engines that keep a model and apply it to each sample: segmenters and screens."""

import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from epiloom.data import Model
from epiloom.engines import rounds
from epiloom.engines.work import Work
from epiloom.support import store
from epiloom.support.outputs import file_names, write_table
from epiloom.support.store import stacked
lazy from epiloom.report.sample_page import sample_page


def pool(work: Work, samples: Path, out: Path) -> None:
    store.save(out, rounds.stack([work.task.call("pool", sample=sample) for sample in work.samples(samples)]))


def train(work: Work, rows: Iterable[Path], learned: Path | None, out: Path) -> None:
    """Fill the folder `out` with the model: the stored one if it suits this run, or one trained on pools or fits."""
    out.mkdir(parents=True, exist_ok=True)
    if work.job.stored:
        work.task.call("reopen", model=store.load_model(Path(work.job.stored), work.job.name))
        shutil.copyfile(work.job.stored, out / "model")
        store.save(out / "private", {})
    else:
        model = work.task.call("train", rows=stacked(rows), learned=store.load(learned))
        store.save_model(out / "model", work.job.name, model)
        store.save(out / "private", model.private)


def open_model(work: Work, trained: Path) -> Model:
    """What `train` wrote. A new model is read back too, so that it gives what it will give in later runs."""
    model = replace(store.load_model(trained / "model", work.job.name), private=store.load(trained / "private"))
    return (work.job.stored and work.task.call("reopen", model=model)) or model


def apply(work: Work, model: Model, outdir: Path, samples: Path, out: Path) -> None:
    """Write each sample's own files into the engine's folder, and its rows into `out`."""
    folder, names = outdir / work.job.name, file_names(work.cohort.sheet.samples)
    (folder / "json").mkdir(parents=True, exist_ok=True)
    rows = {}
    for sample in work.samples(samples):
        result = work.task.call("apply", sample=sample, model=model)
        name = names[sample.name]
        for pattern, table in result.files.items():
            write_table(folder / pattern.format(name), table)
        record = {
            "sample": sample.name,
            "engine": work.job.name,
            "genome": work.cohort.run.genome,
            **result.record,
        }
        text = to_json(record, indent=1, inf_nan_mode="null", fallback=lambda value: value.tolist())
        (folder / "json" / f"{name}.json").write_bytes(text)
        if result.page:
            (folder / f"{name}.html").write_text(sample_page(sample.name, work.job, result.page), encoding="utf-8")
        rows[sample.name] = result.rows
    store.save(out, rounds.labelled_rows(rows))


def finish(work: Work, trained: Path, applied: Iterable[Path], outdir: Path, out: Path) -> None:
    result = rounds.report_samples(work.task, stacked(applied), open_model(work, trained))
    folder = outdir / work.job.name
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(trained / "model", folder / (work.job.stores or "model"))
    work.finish(result, outdir, out)
