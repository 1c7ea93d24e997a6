"""Genomes other than the human one, spike-ins, and side files that must meet the data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiloom.chromosomes import canonical, genome_order, sex_chromosomes
from tests.ingesting import ingested, refusal, sheet_of

REMEDY = {"engines": "remedy,methylseg", "phenotype": "group", "baseline": "a"}


@pytest.fixture
def cohort(tmp_path):
    """Six coverage files, with this many CpGs on each chromosome and 50 reads at each."""

    def write(sizes, methylated=lambda chrom, sample: None):
        rng = np.random.default_rng(1)
        for sample in range(6):
            reads = [
                (chrom, 100 + 10 * i, rng.integers(51) if (fixed := methylated(chrom, sample)) is None else fixed)
                for chrom, size in sizes.items()
                for i in range(size)
            ]
            lines = (f"{chrom}\t{pos}\t{pos}\t{2 * count}\t{count}\t{50 - count}\n" for chrom, pos, count in reads)
            (tmp_path / f"s{sample}").write_text("".join(lines))
        names = [f"s{sample}" for sample in range(6)]
        return sheet_of(tmp_path / "samples.csv", names, file=names, group=list("ababab"), sex=list("FFFMMM"))

    return write


@pytest.mark.parametrize(
    ("name", "same"),
    [
        ("Chr01", "chr1"),
        ("NC_000023.11", "chrX"),
        ("NC_000085.7", "chr19"),
        ("MT", "chrM"),
        ("2L", "chr2L"),
        ("IV", "chrIV"),
    ],
)
def test_spellings_of_one_chromosome_meet(name, same):
    assert canonical(name) == same


@given(st.lists(st.text("chrCIVXYML012_", min_size=1, max_size=5)))
def test_the_order_of_chromosomes_does_not_depend_on_their_spelling(names):
    assert [canonical(name) for name in genome_order({canonical(each): each for each in names}.values())] == (
        genome_order(map(canonical, names))
    )


@pytest.mark.parametrize(
    ("names", "sex"),
    [("1 2 X Y", {"X": "X", "Y": "Y"}), ("I V X", {"X": "X"}), ("chrIX chrX chrXI", {}), ("chr1 chrZ", {"Z": "chrZ"})],
)
def test_x_is_a_sex_chromosome_only_where_it_is_not_ten(names, sex):
    assert sex_chromosomes(names.split()) == sex
    assert genome_order(reversed(names.split())) == names.split()


@pytest.mark.parametrize(("genome", "names"), [("TAIR10", ["Chr0", "Chr1", "X"]), ("hg38", ["chr0", "chr1", "chrX"])])
def test_other_genomes_keep_their_spelling(cohort, tmp_path, genome, names):
    (tmp_path / "mask.bed").write_text("1\t99\t100\n")
    sheet = cohort({"Chr0": 4, "Chr1": 4, "X": 4})
    found = ingested(input=sheet, genome=genome, mask=tmp_path / "mask.bed", **REMEDY)
    assert found.beta.groupby(level=0).size().to_dict() == dict(zip(names, [4, 3, 4], strict=True))
    assert found.cohort.untested == names[2:]


def test_a_matrix_keeps_its_spelling_too(tmp_path):
    (tmp_path / "m.csv").write_text("site,a,b\n2L:100,0.1,0.2\nChr1:100,0.1,0.2\nscaffold_7:100,0.3,0.4\n")
    found = ingested(input=sheet_of(tmp_path / "s", "ab"), matrix=tmp_path / "m.csv", genome="fly")
    assert found.beta.index.tolist() == [("2L", 100), ("Chr1", 100), ("scaffold_7", 100)]


def test_many_scaffolds_keep_their_own_values_and_small_ones_are_recorded(cohort):
    sizes = {"chr1": 5, "150": 3} | {f"scaffold_{i}": 1 + i % 3 for i in range(300)}
    found = ingested(input=cohort(sizes, lambda chrom, sample: len(chrom) + sample), genome="draft", **REMEDY)
    assert found.beta.groupby(level=0).size().to_dict() == sizes
    np.testing.assert_allclose(found.beta["s2"] * 50, found.beta.index.get_level_values(0).str.len() + 2, atol=1e-4)
    (small,) = (each for each in found.cohort.left_out if each.what == "contigs")
    assert small.count == 200 and "300 in all" in small.reason and "scaffold_0" in small.names


def test_spike_ins_measure_conversion_and_are_not_tested(cohort):
    def methylated(chrom, sample):
        return {"phage_lambda": [0, 0, 0, 0, 2, 12][sample], "pUC19": 48}.get(chrom)

    found = ingested(input=cohort({"chr1": 20, "phage_lambda": 4, "pUC19": 3}, methylated), **REMEDY)
    assert set(found.beta.index.get_level_values(0)) == {"chr1"}
    assert found.left_out("on a spike-in, such as lambda").count == 7
    assert list(found.cohort.measured["conversion"].values()) == pytest.approx([1, 1, 1, 1, 0.96, 0.76])
    assert set(found.cohort.measured["methylated_control"].values()) == {0.96}
    assert list(found.cohort.excluded) == ["s5"]
    assert any("conversion under 98%: s4" in warning for warning in found.cohort.warnings)


GTF = 'CHROM\tx\tgene\t100\t200\t.\t+\t.\tgene_name "A";\n'


@pytest.mark.parametrize("option", ["gtf", "mask", "islands", "regions", "within", "cpg_sites"])
def test_a_side_file_must_share_a_chromosome_with_the_data(cohort, tmp_path, option):
    content, options = GTF if option == "gtf" else "CHROM\t99\t101\nCHROM\t109\t111\n", {option: tmp_path / "side"}
    options |= {"input": cohort({"chr1": 5}), "genome": "hg38"} | REMEDY
    (tmp_path / "side").write_text(content.replace("CHROM", "contig_A"))
    assert "side shares no chromosome with the data: it has 'contig_A', and the data has 'chr1'" in refusal(**options)
    (tmp_path / "side").write_text(content.replace("CHROM", "NC_000001.11"))
    assert len(ingested(**options).beta)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("genes.gtf", "##description: the human genome (GRCh38), mapped to GRCh37\n" + GTF.replace("CHROM", "chr1")),
        ("genes.hg38ToHg19.gtf", GTF.replace("CHROM", "chr1")),
        ("genes.gtf", GTF.replace("CHROM", "NC_000001.10")),
    ],
)
def test_genes_of_another_build_are_refused(cohort, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    options = {"input": cohort({"chr1": 5}), "gtf": tmp_path / name}
    assert f"{name} is for hg19" in refusal(**options, genome="hg38")
    assert len(ingested(**options, genome="hg19").beta) == 5


def test_two_arrays_in_one_matrix_are_noticed_unless_the_design_names_them(tmp_path):
    rng, names = np.random.default_rng(1), [f"s{i}" for i in range(12)]
    beta = pd.DataFrame(rng.uniform(size=(400, 12)), [f"chr1:{100 + 10 * i}" for i in range(400)], names)
    beta = beta.mask(rng.uniform(size=beta.shape) < 0.002)
    options = {"matrix": tmp_path / "m.csv"} | REMEDY
    options["input"] = sheet_of(tmp_path / "s", names, group=list("ab" * 6), array=["v1"] * 7 + ["v2"] * 5)

    def warnings(**more):
        beta.to_csv(options["matrix"])
        return [each for each in ingested(**options, **more).cohort.warnings if "two sets" in each]

    assert warnings() == []
    beta.iloc[:60, 7:] = np.nan
    assert "two sets of 7 and 5" in warnings()[0] and "60 probes" in warnings()[0]
    assert warnings(batch="array") == []
