"""Manifests, masks, and their download from a server on loopback."""

import gzip
import hashlib
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from epiloom import InputError
from epiloom.planning.addresses import public_files
from epiloom.planning.settings import Settings
from epiloom.readers import arrays
from epiloom.readers.downloads import local_path, mirrored
from epiloom.support import caches
from tests.ingesting import ingested, refusal
from tests.serving import serving


def illumina(manifest):
    rows = manifest.assign(Name=manifest.index, CHR=manifest["chrom"].str[3:], MAPINFO=manifest["pos"])
    table = rows[["Name", "CHR", "MAPINFO"]].to_csv(index_label="IlmnID")
    return f"Illumina, Inc.,,\n[Heading],,,\nLoci Count ,80,,\n[Assay],,,\n{table}[Controls],,,\n123,STAINING,Red,DNP\n"


def zhou(manifest, **more):
    columns = {"CpG_chrm": manifest["chrom"], "CpG_beg": manifest["pos"] - 1, "CpG_end": manifest["pos"] + 1}
    return pd.DataFrame(columns | {"Probe_ID": manifest.index} | more).to_csv(sep="\t", index=False)


@pytest.mark.parametrize("layout", [illumina, zhou])
def test_each_publishers_layout_gives_the_positions(study, layout):
    study.options["manifest"].write_text(layout(study.manifest))
    study.holds(ingested(**study.options))


def test_epic_v2_replicates_are_averaged(study):
    names = study.beta.index + "_TC21"
    twin = (1 - study.beta[:1]).set_axis(["cg90000000_BC12"])
    pd.concat([study.beta.set_axis(names), twin]).to_csv(study.path)
    pd.concat([study.manifest.set_axis(names), study.manifest[:1].set_axis(twin.index)]).to_csv(
        study.options["manifest"], index_label="IlmnID"
    )
    study.beta.iloc[0] = 0.5
    study.holds(ingested(**study.options))


def test_another_arrays_manifest_is_refused(study):
    study.manifest[:45].to_csv(study.options["manifest"])
    assert "places only 56% of the data's 80 CpGs" in refusal(**study.options)


@pytest.mark.parametrize(("pos", "message"), [(53434200, "has hg38 positions"), (53468111, "off by one")])
def test_known_probes_expose_wrong_positions(study, pos, message):
    study.manifest.loc["cg00000029"] = "chr16", pos
    study.manifest.to_csv(study.options["manifest"])
    assert message in refusal(**study.options)


def test_known_probes_are_where_the_real_manifest_has_them(table):
    real = table("arrays/hm450_positions", index_col=0)
    known = real.loc[list(arrays.KNOWN_PROBES), ["pos", "pos_hg38"]].set_axis(["hg19", "hg38"], axis=1)
    assert known.to_dict("index") == arrays.KNOWN_PROBES
    assert not real.index.isin(arrays.NOT_ON_450K).any()


@pytest.mark.parametrize(
    "mask",
    [
        "cg90000000\ncg90000001\n",
        "Probe_ID\tM_general\ncg90000000\tTRUE\ncg90000001\tTRUE\ncg90000002\tFALSE\n",
        "1\t999\t1050\n",
    ],
)
def test_a_mask_drops_its_probes_and_says_how_many(study, tmp_path, mask):
    (tmp_path / "mask").write_text(mask)
    found = ingested(**study.options, mask=tmp_path / "mask")
    study.holds(found, study.beta.index[2:])
    assert found.cohort.facts["mask"] == "mask, which drops 2 CpGs"


def test_a_manifests_own_mask_applies_unless_refused(study):
    study.options["manifest"].write_text(zhou(study.manifest, MASK_general=np.arange(80) < 3))
    study.holds(ingested(**study.options), study.beta.index[3:])
    unmasked = ingested(**study.options, mask="none")
    study.holds(unmasked)
    assert unmasked.cohort.facts["mask"] == "none applied"


@pytest.mark.parametrize(
    ("probes", "rows", "array"),
    [
        (["cg00000029"], 485_000, "HM450"),
        (["cg00000029"], 865_000, "EPIC"),
        (["cg00000029", "cg00000103"], 400_000, "EPIC"),
        (["cg00000029_TC21"], 937_000, "EPICv2"),
        (["cg00000029"], 930_000, "EPICv2"),
        (["cg00000029_TC21"], 284_000, "MSA"),
        (["cg36602742_TC11"], 287_000, "MM285"),
        (["gene1"], 485_000, None),
    ],
)
def test_the_array_is_told_from_its_probes(probes, rows, array):
    assert arrays.recognise(probes, rows) == array


def public_names(probes, rows, **options):
    settings = Settings(input="s", engines=["remedy"], **options)
    manifest = options.get("manifest")
    files = public_files(settings, probes, rows, False, manifest)[1]
    return {option: mirrored(url, "mirror").removeprefix("mirror/") for option, url in files.items()}


def test_a_mouse_array_gets_no_human_mask(study):
    own = {"manifest": str(study.options["manifest"]), "genome": "mm10"}
    assert public_names(["cg36000000_BC21"], 101_000, **own) == {"mask": "MM285.mm10.mask.tsv.gz"}
    assert public_names(["cg00000029"], 485_000, **own) == {}


def test_the_manifest_shows_epic_v2_when_the_data_has_lost_its_suffixes(study):
    study.manifest.rename(index="{}_TC21".format).to_csv(study.options["manifest"])
    own = {"manifest": str(study.options["manifest"]), "genome": "hg38"}
    assert public_names(["cg00000029"], 800_000, **own) == {"mask": "EPICv2.hg38.mask.tsv.gz"}


def test_epic_v2_has_a_manifest_and_islands_on_either_build():
    for genome in "hg19", "hg38":
        names = public_names(["cg00000029_TC21"], 937_000, genome=genome, within="islands")
        assert names["manifest"].startswith(f"EPICv2.{genome}.") and names["islands"] == f"{genome}.cpgIslandExt.txt.gz"


@pytest.fixture
def server(study, tmp_path, monkeypatch):
    """A mirror of the 450K's public files."""
    (served := tmp_path / "served").mkdir()
    manifest, mask = (
        served / url.rpartition("/")[2]
        for url in (arrays.public_manifest("HM450", "hg38"), arrays.public_mask("HM450"))
    )
    manifest.write_bytes(gzip.compress(zhou(study.manifest).encode()))
    mask.write_bytes(gzip.compress(b"Probe_ID\tM_general\ncg90000000\tTRUE\n"))
    with serving(served, tmp_path, monkeypatch) as (httpd, asked):
        options = study.options | {
            "manifest": None,
            "genome": "hg38",
            "mirror": f"http://127.0.0.1:{httpd.server_port}",
        }
        yield SimpleNamespace(options=options, manifest=manifest, asked=asked, httpd=httpd, cache=tmp_path / "cache")
        httpd.shutdown()


def test_the_public_files_are_fetched_once_and_recorded(study, server):
    for _ in range(2):
        found = ingested(**server.options)
        study.holds(found, study.beta.index[1:])
    assert len([path for path in server.asked if path != "/SHA256SUMS"]) == 2
    assert found.cohort.inputs["manifest"].sha256 == hashlib.sha256(server.manifest.read_bytes()).hexdigest()


def test_a_download_must_have_the_checksum_that_is_published_beside_it(study, server):
    sums = server.manifest.with_name("SHA256SUMS")
    sums.write_text(f"{'0' * 64}  {server.manifest.name}\n")
    assert "does not have the published checksum" in refusal(**server.options)
    sums.write_text(f"{hashlib.sha256(server.manifest.read_bytes()).hexdigest()}  {server.manifest.name}\n")
    study.holds(ingested(**server.options), study.beta.index[1:])


def test_a_mirror_cannot_vouch_for_another_list_of_addresses(server):
    (other := server.manifest.with_name("HM450.ordering.tsv.gz")).write_bytes(server.manifest.read_bytes())
    other.with_name("SHA256SUMS").write_text(f"{hashlib.sha256(other.read_bytes()).hexdigest()}  {other.name}\n")
    with pytest.raises(InputError, match="does not have the published checksum"):
        local_path("addresses", mirrored(arrays.public_addresses("HM450"), server.options["mirror"]))


def test_islands_are_fetched_for_a_manifest_that_has_none(server):
    table = "585\tchr1\t990\t1200\tCpG: 5\t210\t5\t140\t4.8\t66.7\t0.73\n"
    server.manifest.with_name("hg38.cpgIslandExt.txt.gz").write_bytes(gzip.compress(table.encode()))
    assert ingested(**server.options, within="islands").cohort.inputs["islands"].name == "hg38.cpgIslandExt.txt.gz"


def test_a_home_that_cannot_be_written_does_not_stop_the_download(study, server, tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / ".cache"))
    monkeypatch.delenv("EPILOOM_CACHE")
    monkeypatch.setattr(caches, "_private_folder", lambda: tmp_path / "private")
    for _ in range(2):
        study.holds(ingested(**server.options), study.beta.index[1:])
    assert len([path for path in server.asked if path != "/SHA256SUMS"]) == 2 and list(
        tmp_path.glob(f"private/epiloom/*/{server.manifest.name}")
    )


def test_a_damaged_copy_is_fetched_again_but_a_changed_original_is_refused(study, server):
    ingested(**server.options)
    (copy,) = server.cache.rglob(server.manifest.name)
    copy.write_text("damaged")
    study.holds(ingested(**server.options), study.beta.index[1:])
    copy.unlink()
    server.manifest.write_bytes(gzip.compress(zhou(study.manifest[1:]).encode()))
    assert "differs from the first download" in refusal(**server.options)


@pytest.mark.parametrize("content", [lambda whole: whole[:-30], lambda _: b"<html>Please sign in</html>"])
def test_a_broken_download_stays_out_of_the_cache(server, content):
    server.manifest.write_bytes(content(server.manifest.read_bytes()))
    assert "was not a whole table" in refusal(**server.options)
    assert not list(server.cache.rglob(server.manifest.name))


def test_offline_the_message_names_the_file_to_fetch(server):
    server.httpd.shutdown()
    server.httpd.server_close()
    said = refusal(**server.options)
    assert "no connection" in said and f"{server.manifest.name} on a connected machine" in said
