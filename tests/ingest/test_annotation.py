import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiloom import InputError
from epiloom.ingest.annotation import annotate, island_features
from epiloom.readers.bed import read_bed
from epiloom.readers.gtf import read_gtf
from epiloom.readers.manifest import read_manifest

GTF = [
    ("1", "gene", 10_001, 20_000, "+", "A"),
    ("1", "exon", 15_001, 15_100, "+", "A"),
    ("1", "gene", 50_001, 60_000, "-", "B"),
]


def at(*starts, chrom="chr1"):
    return pd.DataFrame({"chrom": chrom, "start": starts, "end": np.add(starts, 10)})


def test_genes_give_context_and_distance_on_either_strand(tmp_path):
    lines = (f'{c}\ts\t{kind}\t{a}\t{b}\t.\t{strand}\t.\tgene_name "{name}";\n' for c, kind, a, b, strand, name in GTF)
    (tmp_path / "genes.gtf").write_text("".join(lines))
    found = annotate(at(9_000, 15_050, 17_000, 20_099, 49_000, 61_000), read_gtf(tmp_path / "genes.gtf", "hg19"))
    assert found[["gene", "distance", "context"]].to_numpy().tolist() == [
        ["A", 0, "promoter"],
        ["A", 0, "exon"],
        ["A", 0, "intron"],
        ["A", 100, "intergenic"],
        ["B", 991, "intergenic"],
        ["B", 0, "promoter"],
    ]


def test_a_gtf_of_another_build_is_refused(tmp_path):
    (tmp_path / "genes.gtf").write_text("#!genome-build GRCh38.p14\n")
    with pytest.raises(InputError, match="is for hg38, says its header, but --genome is hg19"):
        read_gtf(tmp_path / "genes.gtf", "hg19")


def test_islands_have_shores_and_shelves():
    islands = island_features(pd.DataFrame({"chrom": ["chr1"], "start": [10_000], "end": [11_000]}))
    found = annotate(at(9_995, 12_900, 6_100, 15_000), islands)
    assert found["island"].tolist() == ["island", "shore", "shelf", "open sea"]
    assert found[["gene", "distance", "context"]].isna().all(axis=None)


@given(st.integers(0, 2**32 - 1))
def test_the_distance_is_the_least_to_any_gene(seed):
    rng = np.random.default_rng(seed)
    genes = at(*rng.integers(0, 5000, 8), chrom=rng.choice(["chr1", "chr2"], 8)).assign(name=list("abcdefgh"))
    genes["end"] += rng.integers(0, 900, 8)
    regions = at(*rng.integers(0, 6000, 20), chrom=rng.choice(["chr1", "chr2", "chr3"], 20))
    for row in annotate(regions, {"genes": genes}).itertuples():
        own = genes[genes["chrom"] == row.chrom].set_index("name")
        gaps = np.maximum(own["start"] - row.end + 1, row.start - own["end"] + 1).clip(lower=0)
        assert row.distance == gaps.min() == gaps[row.gene] if len(own) else pd.isna(row.distance)


def test_a_real_manifest_gives_each_probe_its_own_labels(reference_data, table):
    features = read_manifest(reference_data / "arrays" / "hm450_positions.tsv.gz", "hg19").features
    probes = table("arrays/hm450_positions").sample(5000, random_state=1)
    found = annotate(probes[["chrom"]].assign(start=probes["pos"] - 1, end=probes["pos"]), features)
    relation = probes["island_relation"].str.replace("[NS]_", "", regex=True).str.lower().replace("opensea", "open sea")
    assert found["island"].tolist() == relation.tolist()
    named = probes["gene"].notna()
    assert (
        found["gene"][named].str.split(";").map(set).tolist() == probes["gene"][named].str.split(";").map(set).tolist()
    )


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t100000\t100200\ta\nchrX\t5\t9\tb\n",
        'track name="mine"\r\nX 5 9 b\r\n\r\n1 100000 100200 a\r\n',
        '"","chr","start","end","name"\n"1","chr1",1e+05,100200,"a"\n"2","chrX",5,9,"b"\n',
        "#bin\tchrom\tchromStart\tchromEnd\tname\n585\tchr1\t100000\t100200\ta\n585\tchrX\t5\t9\tb\n",
        "My targets\nChr1;100,000;100,200;a\nchrx;5;9;b\n",
    ],
)
def test_every_way_to_save_a_bed_file_gives_the_same(tmp_path, content):
    (tmp_path / "b").write_bytes(content.encode())
    assert read_bed(tmp_path / "b").to_numpy().tolist() == [["chr1", 100_000, 100_200, "a"], ["chrX", 5, 9, "b"]]


@pytest.mark.parametrize("row", ["chr1\t1.23E+08\t2E+08", "chr1\t9\t5", "chr1\tfive\t9", "Total\t5\t9"])
def test_a_faulty_interval_is_named(tmp_path, row):
    (tmp_path / "b").write_text(f"chr1\t1\t2\n{row}\n")
    with pytest.raises(InputError, match="b, row 2, column"):
        read_bed(tmp_path / "b")
