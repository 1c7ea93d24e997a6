import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiloom import InputError
from epiloom.overlap import clusters, overlap, pairs


def bed(*rows):
    return pd.DataFrame(rows, columns=["chrom", "start", "end"])


intervals = st.lists(st.tuples(st.sampled_from(["chr2", "chr10"]), st.integers(0, 30), st.integers(1, 12)), max_size=15)
tables = intervals.map(lambda rows: bed(*[(chrom, start, start + size) for chrom, start, size in rows]))


def bases(table):
    return [{(row.chrom, base) for base in range(row.start, row.end)} for row in table.itertuples()]


def test_percentages_are_of_each_region_and_of_the_longer():
    a = bed(("chr1", 100, 200)).assign(q=0.01)
    found = overlap(a, bed(("1", 150, 350), ("chr1", 200, 300), ("chr2", 100, 200)))
    assert found[["q_a", "start_b", "shared", "percent_a", "percent_b", "percent"]].to_numpy().tolist() == [
        [0.01, 150, 50, 50, 25, 25]
    ]


def test_no_overlap_gives_the_same_columns():
    one = bed(("chr1", 0, 10))
    assert overlap(one, bed()).empty
    assert list(overlap(one, bed())) == list(overlap(one, one))


@pytest.mark.parametrize("table", [pd.DataFrame({"region": ["chr1:1-2"]}), bed(("chr1", None, 5))])
def test_regions_without_coordinates_are_refused(table):
    with pytest.raises(InputError, match="chrom, start and end"):
        overlap(table, table)


@given(tables, tables)
def test_pairs_agree_with_counting_bases(a, b):
    expected = [(i, j, len(x & y)) for i, x in enumerate(bases(a)) for j, y in enumerate(bases(b)) if x & y]
    assert list(zip(*pairs(a, b), strict=True)) == expected


@given(tables)
def test_clusters_are_the_chains_of_shared_bases(table):
    sets = bases(table)
    joined = np.array([bool(x & y) for x in sets for y in sets], dtype=bool).reshape(len(sets), len(sets))
    numbers = clusters(table)
    assert np.array_equal(numbers[:, None] == numbers, np.linalg.matrix_power(joined, 16))
    assert all(np.diff(numbers[np.lexsort((table["start"], table["chrom"] == "chr10"))]) >= 0)
