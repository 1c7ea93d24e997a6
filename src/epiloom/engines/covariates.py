"""Driver of covariate engines, which give the design columns that they estimate from the data."""

import numpy as np

from epiloom.engines.context import Context
from epiloom.errors import InputError, PluginError
from epiloom.support.problems import listed


def estimate(context: Context) -> None:
    job, samples = context.job, context.design.samples
    result = context.call("estimate", rows=context.work.stacked(context.own("survey")))
    table = result.tables.get("samples.tsv")
    if table is None or list(table.get("sample", [])) != samples:
        raise PluginError(f"Engine '{job.name}' returned no samples.tsv with a row for each of the design's samples.")
    if not job.adjusts:
        return context.finish(result)
    columns = table.filter(job.needs.columns if result.covariates is None else result.covariates).astype(float)
    if (unknown := ~np.isfinite(columns).all(axis=1)).any():
        raise InputError(
            f"--covariates {job.name} has no value for {listed(table['sample'][unknown].tolist())}. "
            f"Name it under --engines to see why, or leave those samples out.",
            *result.warnings,
        )
    context.work.save(f"covariates/{job.name}.zip", {"columns": columns})
    context.finish(result, covariates=columns)
