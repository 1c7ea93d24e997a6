import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from epiloom_copy_number.segmentation import SMALLEST, Noise, measure_noise, segment
from epiloom_copy_number.signals import medians

UNIT = Noise(np.array([8]), np.array([1.0]))


@given(st.lists(st.integers(25, 400), min_size=1, max_size=8), st.integers(0, 99), st.floats(-3, 3))
def test_clear_steps_are_cut_exactly_where_they_are(sizes, seed, offset):
    rng = np.random.default_rng(seed)
    levels = offset + np.cumsum(rng.choice([-1, -0.5, 0.5, 1], len(sizes)))
    spread = rng.uniform(0.02, 0.05, sum(sizes))
    edges = segment(np.repeat(levels, sizes) + rng.normal(0, spread), spread**-2, UNIT)
    assert list(edges) == [0, *np.cumsum(sizes)]


@given(st.integers(SMALLEST, 300), st.integers(0, 99))
def test_no_segment_is_ever_too_small(size, seed):
    edges = segment(np.random.default_rng(seed).standard_cauchy(size), np.ones(size), UNIT)
    assert edges[0] == 0 and edges[-1] == size and np.diff(edges).min() >= SMALLEST


def test_noise_that_neighbours_share_is_measured_and_not_cut():
    rng = np.random.default_rng(1)
    ratio, weight = 0.1 * (rng.standard_normal(40_000) + rng.standard_normal(4000).repeat(10)), np.full(40_000, 50)
    noise = measure_noise(ratio, weight)
    assert abs(noise.scales[-1] / np.sqrt(5.5) - 1) < 0.15
    assert len(segment(ratio, weight, noise)) == 2 < len(segment(ratio, weight, UNIT))


@given(st.integers(1, 9), st.integers(0, 99))
def test_medians_skip_what_is_missing(width, seed):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((20, width)) < 0.3, np.nan, rng.random((20, width)))
    np.testing.assert_allclose(medians(values, 1), np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan))
