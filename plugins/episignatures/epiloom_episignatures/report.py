"""The run's tables, and its part of the report."""

from epiloom import Model, Result, Tables
from epiloom.sections import Heatmap, Section, Table
from epiloom.stats.screens import by_result, left_out_controls
from epiloom_episignatures.page import reference_warnings

SHOWN = 60  # samples in the heat map


def report(tables: Tables, model: Model) -> Result:
    samples, scores = tables["samples"], tables["scores"]
    ranked, summary = by_result(samples)
    columns = {name.capitalize(): ranked[name] for name in ("sample", "result", "signature", "disorder", "reason")}
    table = Table(
        columns=columns,
        flagged=ranked["result"] != "negative",
        caption="The disorders' names are model-labelled." * model.meta["signatures"]["model_labelled"],
    )
    sections = [Section(title="Results by sample", content=[table])]
    if len(called := ranked.loc[ranked["result"] != "no-call", "sample"]):
        grid = scores.pivot(index="sample", columns="signature", values="score").loc[called[:SHOWN]]
        caption = "A control scores about 0, and a typical patient 1."
        caption += f" These are the first {SHOWN} samples of the table." * (len(called) > SHOWN)
        heatmap = Heatmap(
            value_label="Score",
            rows=grid.index,
            columns=grid.columns,
            values=grid.to_numpy().round(2),
            limit=1,
            caption=caption,
        )
        sections.append(Section(title="Signature scores", content=[heatmap]))
    return Result(
        summary=summary,
        methods=_methods(model),
        warnings=reference_warnings(model) + left_out_controls(model.private),
        sections=sections,
        tables={"samples.tsv": samples, "scores.tsv": scores},
    )


def _methods(model: Model) -> str:
    signatures = model.meta["signatures"]
    return (
        f"Each sample was scored for {len(model.arrays['names'])} episignatures ({signatures['source']}, version "
        f"{signatures['version']}) by generalised least squares against {model.meta['controls']} controls, after any "
        "shift of all its probes was removed. Each control was scored against the others, which gave the standard "
        "errors. A sample was positive when one signature scored at least 0.5 at a one-sided p below 0.001, and no "
        "other did once that one was subtracted."
    )
