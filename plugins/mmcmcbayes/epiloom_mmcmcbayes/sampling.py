"""The same posterior as `asgn.fit_asgn`, sampled by PyMC."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy import arviz as az
lazy import pymc as pm

from epiloom import Array, InputError
from epiloom.compiled import cache_folder
from epiloom_mmcmcbayes import missing_pymc
from epiloom_mmcmcbayes.asgn import ALPHA_VARIANCE, MEAN_VARIANCE, PARAMETERS, SCALE, standardise


@dataclass(frozen=True)
class Sampled:
    log_marginals: Array  # each chain's own estimate; they should agree
    summary: pd.DataFrame  # as in a Fit, with `r_hat` and `ess`
    draws: pd.DataFrame  # chain, draw, alpha, mean, sd


def sample_asgn(
    y: ArrayLike,
    centre: float | None = None,
    scale: float | None = None,
    *,
    draws: int = 2000,
    chains: int = 2,
    seed: int = 1,
) -> Sampled:
    """Sample by sequential Monte Carlo, which crosses between modes where NUTS does not."""
    if problems := missing_pymc():
        raise InputError(*problems)
    usual = Path.home() / ".pytensor"
    if (folder := cache_folder(usual)) != usual:  # read when PyMC is imported; the user's own flags come later and win
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{os.environ.get('PYTENSOR_FLAGS', '')}"
    values, centre, scale = standardise(y, centre, scale)
    with pm.Model():
        alpha = pm.Normal("alpha", 0, ALPHA_VARIANCE**0.5)
        sd = pm.Deterministic("sd", pm.math.sqrt(pm.InverseGamma("variance", 1, SCALE)))
        mean = pm.Normal("mean", 0, MEAN_VARIANCE**0.5 * sd)
        # Written out again, not shared with the lattice, so that each is a check on the other.
        z_mean = -2 * alpha / (2 + alpha**2)
        z_sd = pm.math.sqrt((2 + 3 * alpha**2) / (2 + alpha**2) - z_mean**2)
        z = z_mean + z_sd * (values - mean) / sd
        skew = pm.math.log(((1 - alpha * z) ** 2 + 1) / (2 + alpha**2) * z_sd / sd)
        pm.Potential("likelihood", (skew + pm.logp(pm.Normal.dist(), z)).sum())
        trace = pm.sample_smc(
            draws, chains=chains, cores=1, random_seed=seed, progressbar=False, compute_convergence_checks=False
        )

    posterior = trace.posterior.to_dataset()[PARAMETERS]
    posterior = posterior.assign(mean=centre + scale * posterior["mean"], sd=scale * posterior["sd"])
    table = posterior.to_dataframe()
    summary = pd.DataFrame({"mean": table.mean(), "low": table.quantile(0.025), "high": table.quantile(0.975)})
    summary["r_hat"], summary["ess"] = az.rhat(posterior).to_pandas(), az.ess(posterior).to_pandas()
    # A chain has an estimate at its last stage only, and chains differ in their number of stages.
    stages = np.hstack(list(trace.sample_stats["log_marginal_likelihood"].to_numpy().ravel())).astype(float)
    return Sampled(stages[~np.isnan(stages)] - len(values) * np.log(scale), summary, table.reset_index())
