"""The kernels against slow definitions and other libraries."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.stats import binom

from epiloom import make_sample
from epiloom_methylseg import MethylSegOptions, hmm
from epiloom_methylseg.cohort import covered
from epiloom_methylseg.domains import Voters, _best_stretches, depth_table, sparse_domains
from epiloom_methylseg.features import chunks
from epiloom_methylseg.recipe import make_recipe
from epiloom_methylseg.track import tracks

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def track_of(pos, beta, coverage=None, **options):
    sample = make_sample("s", pd.DataFrame({"chrom": "1", "pos": pos}), beta, coverage)
    return next(tracks(sample, make_recipe(MethylSegOptions(**options), "dense")))


def test_filters():
    meth, reads = np.array([[0, 2, 3, 7, 3, 5, 1], [0, 4, 9, 10, 12, 5, 5]])
    with np.errstate(invalid="ignore"):
        given = (np.arange(1, 8), meth / reads, reads)
    assert track_of(*given).beta.tolist() == [1 / 3, 0.7, 0.25, 1, 0.2]
    assert track_of(*given, method="published").beta.tolist() == [0.7, 0.25]
    assert track_of(*given, low_coverage_filter=True).beta.tolist() == [1 / 3, 0.7, 0.2]
    assert track_of([1, 2, 3], [0.33, np.nan, 0.34], low_coverage_filter=True).pos.tolist() == [3]


@given(generators, st.integers(1, 200), st.integers(2, 3000))
def test_features_are_the_windows_summaries(rng, n, width):
    track = track_of(1 + np.cumsum(rng.geometric(0.1, n) - 1), rng.integers(0, 11, n) / 10)
    ((_, found),) = chunks(track, [width])
    for pos, row in zip(track.pos, found, strict=True):
        near = track.beta[np.abs(track.pos - pos) <= width / 2]
        shares = [np.mean(kind) for kind in (near > 0.7, (near >= 0.2) & (near <= 0.7), near < 0.2)]
        assert row[1:] == pytest.approx([near.mean(), near.std(), *shares], abs=1e-6)


def noisy_labels(rng, n):
    return np.where(rng.random(n) < 0.6, rng.integers(0, 4, n).repeat(40)[:n], rng.integers(0, 4, n)).astype(np.int8)


def categorical_hmm(transition, emission):
    model = CategoricalHMM(4, n_features=4)
    model.startprob_, model.transmat_, model.emissionprob_ = np.full(4, 0.25), transition, emission
    return model


@given(generators, st.integers(1, 600))
def test_the_sticky_path_is_as_likely_as_hmmlearns(rng, n):
    labels, stay, emit = noisy_labels(rng, n), hmm.symmetric(0.99995, 4), hmm.symmetric(0.55, 4)
    path = hmm.sticky(labels)
    ours = np.log(0.25) + np.log(stay[path[:-1], path[1:]]).sum() + np.log(emit[path, labels]).sum()
    assert ours == pytest.approx(categorical_hmm(stay, emit).decode(labels[:, None])[0])


@given(generators)
def test_the_continuous_path_is_the_likeliest(rng):
    labels, pos = rng.integers(0, 4, 6).astype(np.int8), np.cumsum(rng.integers(1, 10 ** rng.integers(1, 6, 6)))
    steps = expm((hmm.symmetric(0, 4) - np.eye(4)) / 20_000 * np.diff(pos)[:, None, None])
    paths = np.array([hmm.continuous(labels, pos, 20_000, 0.8), *product(range(4), repeat=6)])
    chances = steps[np.arange(5), paths[:, :-1], paths[:, 1:]].prod(axis=1)
    chances *= hmm.symmetric(0.8, 4)[paths, labels].prod(axis=1)
    assert chances[0] == pytest.approx(chances.max(), rel=1e-6, abs=0)


@given(generators)
def test_posteriors_and_transitions(rng):
    rates = rng.exponential(1e-6, (4, 4))
    rates -= np.diag(rates.sum(axis=1))
    gaps = np.array([0, 1, 255, 256, 70_001, 30_000_123])
    np.testing.assert_allclose(hmm.transitions(rates, gaps), expm(rates * gaps[:, None, None]), atol=1e-7)
    labels, step, emission = noisy_labels(rng, 300), expm(rates * 50_000), rng.dirichlet(np.ones(4), 4)
    expected = categorical_hmm(step, emission).predict_proba(labels[:, None])
    np.testing.assert_allclose(hmm.posterior(labels, np.tile(step, (299, 1, 1)), emission), expected, atol=1e-9)


@given(generators)
def test_the_stretches_are_the_best_of_all(rng):
    votes, costs = rng.normal(0.3, 1, 9), rng.exponential(1, 10)
    choices = np.array([_best_stretches(votes, costs[:-1], costs[-1]), *product([False, True], repeat=9)])
    worth = choices @ votes - np.diff(choices, prepend=False, append=False) @ costs
    assert worth[0] == pytest.approx(worth.max())


@given(generators)
def test_a_shuffle_moves_crowds_whole(rng):
    rows, apart = np.arange(60.0), np.append(True, rng.random(59) < 0.6)
    moved = Voters(rows, rows, apart, rows).shuffled(rng)
    assert sorted(moved.lost) == list(rows) != list(moved.lost)
    assert (np.diff(moved.lost)[~moved.apart[1:]] == 1).all() and (moved.apart == apart[moved.lost.astype(int)]).all()


def test_an_island_is_in_a_domain_only_between_two_of_its_voters():
    weights, lost = np.array([0, 1, 0, 0, 1, 0, 1, 0, 1, 0.0]), np.array([1, 1, 0, 1.0])
    voters = Voters(np.full(4, 100.0), lost, np.ones(4, bool), np.full(4, 0.1))
    assert np.flatnonzero(sparse_domains(weights, voters, 0.5)).tolist() == [1, 2, 3, 4, 8]


@pytest.mark.parametrize("reads", [5, 10, 20])
def test_shallow_coverage_does_not_make_high_cpgs_intermediate(reads):
    def seen(n, score):
        return binom.pmf(np.arange(n + 1), n, np.array([0.5, 0.8, 0.9])[:, None]) @ score

    def plain(n):
        return seen(n, (np.arange(n + 1) / n >= 0.2) & (np.arange(n + 1) / n <= 0.7))

    corrected = seen(reads, depth_table(0.2, 0.7)[reads, : reads + 1])
    assert np.abs(corrected - plain(30)).max() < np.abs(plain(reads) - plain(30)).max() / 2


@given(generators, st.integers(0, 12), st.integers(1, 3))
def test_covered_counts_bases(rng, n, least):
    start = rng.integers(0, 50, n)
    spans = pd.DataFrame(
        {"chrom": rng.choice(["chr2", "chr10"], n), "start": start, "end": start + rng.integers(1, 20, n)}
    )

    def bases(table):
        return pd.Series([(chrom, base) for chrom, a, b in table.to_numpy() for base in range(a, b)]).value_counts()

    assert sorted(bases(covered(spans, least)).index) == sorted(bases(spans)[bases(spans) >= least].index)
