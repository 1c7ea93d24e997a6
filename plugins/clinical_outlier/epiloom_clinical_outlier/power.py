"""Type-I error and power against the number of controls, to size a reference."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import special

from epiloom import Array
from epiloom_clinical_outlier.probes import logit
from epiloom_clinical_outlier.scores import Person, score_stratum
from epiloom_clinical_outlier.strata import fit_probes, learn_smoother

PROBES = 100  # copies of the probe that each simulated cohort is measured at
BACKGROUND = 400  # probes that ignore age and sex, as most of an array does, for the priors to be learned among
PATIENTS = 5  # of each cohort


def ageing_probe(age: Array, female: Array) -> Array:
    """Mean beta of a probe that gains methylation through life, fastest in childhood, and is higher in females."""
    return special.expit(-3.0 + 0.65 * np.log(age + 1) + 0.3 * female)


def power_analysis(
    sizes: Iterable[int] = (5, 10, 20, 30, 60, 100, 150, 250, 500),
    *,
    effect: float = 0.3,
    mean: Callable[[Array, Array], Array] = ageing_probe,
    sd: float = 0.4,
    ages: tuple[float, float] = (0, 85),
    alpha: float = 0.05,
    iterations: int = 10_000,
    seed: int = 1,
) -> pd.DataFrame:
    """`controls score type_1_error power`, for each reference size and each of the four z-scores.

    Controls and patients have uniform `ages` and either sex. `mean` gives the probe's beta from age and sex (1 for
    female), about which its logit has this `sd`. An affected patient has `effect` added to the beta. A score is
    detected when its two-sided p is below `alpha`.
    """
    if min(sizes := list(sizes)) < 4:
        raise ValueError("A reference needs at least 4 controls.")
    rows = []
    for size in sizes:
        rng = np.random.default_rng([seed, size])
        cohorts = [_cohort(size, effect, mean, sd, ages, rng) for _ in range(-(-iterations // (PROBES * PATIENTS)))]
        for score in cohorts[0]:
            z = np.concatenate([cohort[score] for cohort in cohorts])
            rows.append((size, score, *(np.abs(z) > special.ndtri(1 - alpha / 2)).mean(axis=(0, 2))))
    return pd.DataFrame(rows, columns=["controls", "score", "type_1_error", "power"])


def _cohort(
    size: int,
    effect: float,
    mean: Callable[[Array, Array], Array],
    sd: float,
    ages: tuple[float, float],
    rng: np.random.Generator,
) -> dict[str, Array]:
    """For each score: patients, by healthy or affected, by copies of the probe."""
    n = size + PATIENTS
    age, female = rng.uniform(*ages, n), rng.integers(2, size=n).astype(float)
    y = rng.normal(0, sd, (PROBES + BACKGROUND, n))
    y[:PROBES] += special.logit(mean(age, female))
    beta, keys = special.expit(y).astype(np.float32), np.arange(PROBES)
    scores: dict[str, list] = {}
    for published, kinds in {True: ["unadjusted", "adjusted", "regularised"], False: ["calibrated"]}.items():
        smoother, _ = learn_smoother(beta[:, :size], age[:size], female[:size], published)
        columns = smoother.basis.columns(age[:size], female[:size])
        probes = fit_probes(keys, logit(beta[keys, :size], published), np.ones(size, bool), columns, smoother.prior)
        for patient in range(size, n):
            person = Person(age[patient], female[patient])
            pair = [
                score_stratum(smoother, probes, keys, beta[keys, patient] + shift, person, published)
                for shift in (0, effect)
            ]
            for kind in kinds:
                scores.setdefault(kind, []).append([each.z(kind) for each in pair])
    return {kind: np.array(values) for kind, values in scores.items()}
