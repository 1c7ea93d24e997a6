import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from epiloom import Block, make_design, to_beta
from epiloom.plots import context_bars, genome_plots, inflation
from epiloom.report.cells import shown_column
from epiloom.report.compact import figure_json
from epiloom.report.region_plots import region_plots
from epiloom.sections import Plot, Series, Table
from tests.report.studies import regions, sheet

RNG = np.random.default_rng(0)
GROUPS = make_design(pd.DataFrame(sheet(40)), phenotype="group", baseline="control")


def drawn(series):
    return json.loads(figure_json(Plot(x_label="", y_label="", series=[series])))["series"][0]


def one_region(m):
    sites = pd.DataFrame({"chrom": "chr1", "pos": 1001 + 10 * np.arange(len(m))})
    return Block(sites, m, "m", regions=regions(1).assign(first=0, stop=len(m)))


def test_inflation_is_the_factor_on_the_chi_square_statistics():
    statistics = 1.3 * stats.chi2.ppf((np.arange(1001) + 0.5) / 1001, 1)
    assert inflation(pd.Series(stats.chi2.sf(statistics, 1))) == pytest.approx(1.3)
    assert inflation(pd.Series([0.01] * 5)) is None


@pytest.mark.parametrize(
    ("lacking", "axes"),
    [([], ["p", "p", "p"]), (["p"], ["q", "q"]), (["p", "q"], ["M-value"]), (["p", "q", "effect"], [])],
)
def test_plots_use_the_evidence_that_the_engine_has(lacking, axes):
    plots = genome_plots(regions(**dict.fromkeys(lacking, np.nan)), GROUPS)
    assert [plot.y_label.split()[-1] for plot in plots] == axes


def test_a_p_of_zero_is_drawn_at_the_top():
    manhattan = genome_plots(regions(3, hits=[0, 1], p=[0, 1e-30, 0.1]), GROUPS)[0]
    assert manhattan.series[1].y == [30, 30]
    assert "of 0" in manhattan.caption


def test_manhattan_keeps_each_region_within_its_chromosome():
    manhattan = genome_plots(regions(30, hits=range(30), chromosomes=3), GROUPS)[0]
    for x, label in zip(manhattan.series[0].x, manhattan.series[0].labels, strict=True):
        start, end = manhattan.x_spans[label[3]]
        assert start < x < end


def test_context_sets_hits_against_all_regions():
    genes, _ = context_bars(regions(hits=[0, 4, 8, 9]))
    assert genes.categories == ["intron", "promoter"]
    assert genes.series == {"significant (4)": [25, 75], "all (200)": [75, 25]}
    assert context_bars(regions(context=None, island=None)) == []


def test_a_region_shows_each_groups_mean_and_spread():
    m = RNG.normal(size=(5, 40))
    m[0, 1] = m[1] = np.nan
    ((plot,),) = region_plots(one_region(m), GROUPS)
    band, line, _ = (series for series in plot.series if series.name == "case (n = 20)")
    cases = pd.DataFrame(to_beta(m[:, 1::2]).T)
    np.testing.assert_allclose(line.y, cases.mean())
    np.testing.assert_allclose(band.y2, cases.quantile(0.9, interpolation="nearest"))


def test_trends_are_adjusted_for_covariates():
    dose, noise = RNG.normal(size=(2, 40))
    table = pd.DataFrame(sheet(40)).assign(dose=dose, age=dose + noise)
    m = np.outer([0.5, -1, 2], dose) + 3 * table["age"].to_numpy()
    ((trends, spread),) = region_plots(one_region(m), make_design(table, phenotype="dose", covariates=["age"]))
    np.testing.assert_allclose(spread.series[1].y, [0.5, -1, 2])
    x, y = (np.reshape(values, (3, 3)) for values in (trends.series[0].x, trends.series[0].y))
    np.testing.assert_allclose((y[:, 1] - y[:, 0]) / (x[:, 1] - x[:, 0]), [0.5, -1, 2])


def test_thinning_keeps_outliers_with_their_labels():
    x, y = RNG.normal(size=(2, 100_000))
    y[77] = 40
    series = drawn(Series(x=x, y=y, labels=[str(i) for i in range(len(x))]))
    assert len(series["x"]) < 10_000
    assert series["y"][series["labels"].index("77")] == 40


def test_thinning_keeps_a_long_lines_spikes_and_breaks():
    y = RNG.normal(size=100_000)
    y[[500, 501, 70_000]] = 30, -30, np.nan
    series = drawn(Series(mark="line", x=np.arange(len(y)), y=y))
    assert len(series["x"]) < 4000
    assert [series["y"][series["x"].index(x)] for x in (500, 501, 70_000)] == [30, -30, None]


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([0.5, 1.234e-30, None, 0.0], ["0.500", "1.23e-30", "\N{EN DASH}", "0"]),
        ([-150.0, 2.96, -0.001], ["-150.00", "2.96", "0.00"]),
        ([12345, 2.0, float("nan")], ["12,345", "2", "\N{EN DASH}"]),
        ([float("inf"), 1.5], ["inf", "1.5"]),
        ([True, "007"], ["yes", "007"]),
    ],
)
def test_cells(values, cells):
    assert shown_column("", values).cells == cells


@pytest.mark.parametrize("address", ["javascript:alert(1)", "//example.org/x", "data:text/html,x"])
def test_a_link_cannot_be_a_script(address):
    with pytest.raises(ValidationError):
        Table(columns={"a": ["x"]}, links={"a": [address]})


def test_ragged_content_fails_where_it_is_made():
    with pytest.raises(ValidationError, match="differ in length"):
        Series(x=[1, 2], y=[1])
    with pytest.raises(ValidationError, match="differ in length"):
        Table(columns={"a": [1], "b": []})
