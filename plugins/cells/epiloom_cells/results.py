"""Every sample's proportions and fit, the columns for the design, and the report."""

import numpy as np
import pandas as pd

from epiloom import Array, Arrays, Design, InputError, Result, Run
from epiloom.sections import Bars, Section, Table
from epiloom.stats.leverage import capping_note
from epiloom.stats.probes import values
from epiloom.stats.traits import phenotype_plots, phenotype_tests, shown_tests
from epiloom_cells import CellOptions
from epiloom_cells.mixtures import unmix
from epiloom_cells.panel import Panel

MIN_SHARE = 0.25  # of the panel's probes
MIN_PER_TYPE = 5
POOR_FIT = 0.1  # in beta; above it Vellame et al. (2023) found proportions unreliable
MIN_CARRIERS = 3  # samples that must hold a type; with fewer, its column would only single them out
METHODS = {"robust": "robust partial correlation", "constrained": "constrained projection (Houseman et al. 2012)"}


def estimate(rows: Arrays, panel: Panel, design: Design, options: CellOptions, run: Run) -> Result:
    shares, fits = _unmix_all(rows, panel, options)
    fits.insert(0, "sample", design.samples)
    tests = phenotype_tests(shares, design, "type")
    differing = tests.loc[tests["q"] <= run.fdr, "type"].unique()
    summary = f"Proportions of {len(panel.types)} cell types were estimated"
    if len(tests):
        summary += f"; {len(differing) or 'none'} differ{'s' * (len(differing) <= 1)} with {design.roles.phenotype}"
    doubtful = fits[fits["status"] != "ok"]
    content = [
        _composition(shares, design),
        *phenotype_plots(shares, design, "Proportion"),
        *shown_tests(tests, run.fdr, "Differences in proportion"),
        Table(
            title="Each sample's fit",
            caption=f"The error is in beta. Above {POOR_FIT:g}, the panel describes the sample poorly.",
            columns=dict(fits),
            flagged=fits["status"] != "ok",
        ),
    ]
    return Result(
        summary=f"{summary}.",
        methods=f"The proportions of {', '.join(panel.types)} were estimated by {METHODS[options.method]} from a "
        f"median of {fits['n_probes'].median():.0f} of the {len(panel.beta)} probes of the panel {panel.name}, with "
        f"a median error of {fits['error'].median():.3f} in beta.{capping_note(design)}",
        warnings=[
            f"The cell proportions of {len(own)} sample(s) cannot be trusted ({status}): "
            f"{', '.join(own['sample'].head(10))}{' and others' * (len(own) > 10)}. See cells/fit.tsv."
            for status, own in doubtful.groupby("status")
        ],
        sections=[Section(title="Cell types", content=content)],
        tables={"samples.tsv": pd.concat([fits["sample"], shares], axis=1), "fit.tsv": fits, "tests.tsv": tests},
        covariates=design_columns(shares),
    )


def _unmix_all(rows: Arrays, panel: Panel, options: CellOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The proportions, and each sample's fit. A panel that fails most samples is refused."""
    total, types = panel.beta.shape
    beta = values(rows, total)
    reads = values(rows, total, "reads") if "reads" in rows else None
    seen = ~np.isnan(beta)
    count = seen.sum(axis=0)
    least = int(max(np.ceil(MIN_SHARE * total), MIN_PER_TYPE * types))
    if np.median(count) < least:
        raise InputError(
            f"Too few probes of the cell panel {panel.name} are present: a typical sample has {np.median(count):.0f} "
            f"of its {total:,}, and {least:,} are needed. Use unfiltered data, or another --cells.panel."
        )
    shares, error = np.full((len(count), types), np.nan), np.full(len(count), np.nan)
    for i in np.flatnonzero(count >= least):
        own = seen[:, i]
        depth = None if reads is None else reads[own, i]
        shares[i], error[i] = unmix(beta[own, i], panel.beta[own], options.method, depth)
    if (typical := np.nanmedian(error)) > options.max_error:
        raise InputError(
            f"The cell panel {panel.name} does not fit this tissue: its best mixture misses a typical sample by "
            f"{typical:.3f} in beta, and the limit is {options.max_error:g}. Choose another --cells.panel."
        )
    poor = (error > POOR_FIT) | np.isnan(shares).any(axis=1)
    status = np.select([count < least, poor], ["too few probes", "poor fit"], "ok")
    fits = pd.DataFrame({"n_probes": count, "present": count / total, "error": error, "status": status})
    return pd.DataFrame(shares, columns=panel.types), fits


def design_columns(shares: pd.DataFrame) -> list[str]:
    """All types but the most abundant, which follows from the others, and but those that hardly occur or vary."""
    known = shares.dropna()
    kept: list[str] = []
    for name in known.drop(columns=known.mean().idxmax()):
        centred: Array = (known[[*kept, name]] - known[[*kept, name]].mean()).to_numpy()
        if (known[name] > 1e-6).sum() >= MIN_CARRIERS and np.linalg.matrix_rank(centred, 1e-6) > len(kept):
            kept.append(name)
    return kept


def _composition(shares: pd.DataFrame, design: Design) -> Bars:
    groups = np.array(design.levels)[design.group] if design.levels else np.full(len(shares), "All samples")
    means = shares.groupby(groups).mean()
    return Bars(
        title="Mean composition", value_label="Proportion", categories=means.index, series=dict(means), stacked=True
    )
