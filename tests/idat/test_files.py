"""One sample's IDAT files: SeSAMe's answers at each step, and what can be wrong with a pair."""

import gzip
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata

from epiloom import InputError, simulate
from epiloom.readers.idat import normalise
from epiloom.readers.idat.addresses import find_rows, read_addresses
from epiloom.readers.idat.binary import count_addresses, other_colour, read_idat
from epiloom.readers.idat.pair import load_pair
from epiloom.readers.reader import Given
from epiloom.simulate.idat import write_idat, write_idats


def load(green, manifest, **more):
    return load_pair(Given(path=green, partner=Path(other_colour(str(green))), files={"manifest": manifest}, **more))


@pytest.fixture
def pairs(tmp_path):
    """Two samples' green files, and their manifest."""
    options = write_idats(simulate.cohort(600, 2), tmp_path)
    return *sorted(tmp_path.glob("*_Grn.idat")), Path(options["manifest"])


def red_of(green):
    return Path(other_colour(str(green)))


@pytest.mark.parametrize(("folder", "answers"), [("27k", "sesame"), ("450k_cut", "sesame_minfi")])
def test_each_step_gives_what_sesame_gives(reference_data, folder, answers):
    folder = reference_data / "idat" / folder
    manifest = read_addresses(folder / "manifest.csv.gz")
    listed = folder / "quality_mask.txt.gz"
    quality = gzip.decompress(listed.read_bytes()).decode().split() if listed.exists() else []
    for sample, expected in pd.read_csv(folder / f"{answers}.csv.gz", dtype={"channel": str}).groupby("sample"):
        files = [read_idat(folder / f"{sample}_{colour}.idat.gz") for colour in ("Grn", "Red")]
        rows = find_rows(manifest, files[0].addresses)
        green, red = (normalise.Channel(each.means[rows.type1], each.means[rows.type2], None) for each in files)

        def beta(is_red, curves, green=green, red=red):
            one = np.where(is_red, curves[1][red.type1], curves[0][green.type1])
            m, u = np.append(one[0], curves[0][green.type2]), np.append(one[1], curves[1][red.type2])
            return np.maximum(m, 1) / np.maximum(m + u, 2)

        is_red = normalise.infer_colours(green, red, rows.red)
        counts = [
            np.bincount(each.ravel(), minlength=2**16) for each in (green.type1[:, ~is_red], red.type1[:, is_red])
        ]
        everything = load(folder / f"{sample}_Grn.idat.gz", folder / "manifest.csv.gz", detection_p=1)
        found = pd.DataFrame(
            {
                "raw": beta(rows.red, [normalise.LEVELS] * 2),
                "channel": np.append(np.where(is_red, "R", "G"), ["2"] * len(rows.type2)),
                "after_dye": beta(is_red, [normalise.dye_curve(*counts), normalise.dye_curve(*counts[::-1])]),
                "poobah_p": everything.detection,
                "beta": everything.beta,
                "masked": np.isnan(load(folder / f"{sample}_Grn.idat.gz", folder / "manifest.csv.gz").beta),
            },
            rows.probes.tolist(),
        ).loc[expected["probe"]]
        assert found["channel"].tolist() == expected["channel"].tolist()
        assert (found["masked"] | found.index.isin(quality)).tolist() == expected["masked"].astype(bool).tolist()
        for step in ("raw", "after_dye", "poobah_p", "beta"):
            np.testing.assert_allclose(found[step], expected[step], rtol=0, atol=1e-6)


def test_real_files_are_read_or_refused(reference_data):
    other = reference_data / "idat" / "other"
    whole = read_idat(other / "5723646052_R02C02_Grn.idat.gz")
    assert (whole.array, whole.slide, whole.position) == ("HM450", "5723646052", "R02C02")
    assert (len(whole.means), whole.means.sum()) == (622_399, 2_537_033_020)
    manifest = read_addresses(reference_data / "idat" / "450k_manifest.csv.gz")
    assert manifest.array == "HM450"
    assert find_rows(manifest, whole.addresses).of_manifest == 1
    with pytest.raises(InputError, match=r"encrypted_first_4096_bytes\.idat\.gz is an encrypted"):
        read_idat(other / "encrypted_first_4096_bytes.idat.gz")
    with pytest.raises(InputError, match="is from the HM27 array, and does not fit 450k_manifest"):
        load(reference_data / "idat/27k/4207113116_A_Grn.idat.gz", reference_data / "idat/450k_manifest.csv.gz")


@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 40, 3000]))
def test_histograms_give_what_sorting_gives(seed, spread):
    """Small spreads give many ties and zeros."""
    rng = np.random.default_rng(seed)
    own, other, dark = (
        rng.gamma(1, spread * gain, size).astype(int) for gain, size in ((1, 300), (2, 170), (0.5, 200))
    )
    counts = [np.bincount(each, minlength=2**16) for each in (own, other, dark)]
    curve = normalise.dye_curve(*counts[:2])
    np.testing.assert_allclose(curve[own], (own + np.quantile(other, (rankdata(own) - 1) / 299)) / 2)
    values = normalise.Values.of(normalise.LEVELS, counts[2])
    np.testing.assert_allclose(values.share_above(own), (dark > own[:, None]).mean(axis=1), atol=1e-12)
    mean, sd = values.huber()
    assert sd == pytest.approx(np.median(np.abs(dark - np.median(dark))) / norm.ppf(0.75), rel=1e-5)
    assert dark.clip(mean - 1.5 * sd, mean + 1.5 * sd).mean() == pytest.approx(mean, abs=1e-5 * sd + 1e-9)


def test_the_simulated_betas_come_back(tmp_path):
    cohort = simulate.cohort(3000, 2, missing=0.01)
    options = write_idats(cohort, tmp_path, compress=True)
    calls = load(min(tmp_path.glob("*_Grn.idat.gz")), Path(options["manifest"]))
    found = pd.Series(calls.beta, calls.probe.tolist())[cohort.sites["probe"]].to_numpy()
    present = ~np.isnan(cohort.beta[:, 0])
    assert np.abs(found - cohort.beta[:, 0])[present].mean() < 0.02
    assert np.isnan(found[~present]).mean() > 0.75
    assert np.isfinite(calls.intensity).all()


def test_either_half_and_any_order_of_addresses_give_the_same(pairs):
    green, _, manifest = pairs
    expected = load(green, manifest)
    for path in (green, red_of(green)):
        idat = read_idat(path)
        write_idat(path, idat.addresses[::-1], idat.means[::-1], idat.beads[::-1], idat.slide, idat.position)
    np.testing.assert_array_equal(load(red_of(green), manifest).beta, expected.beta)


def test_the_zhou_labs_ordering_gives_the_same(pairs):
    green, _, manifest = pairs
    known = read_addresses(manifest)
    probes = pd.DataFrame({"Probe_ID": known.probes.to_pylist(), "M": known.b, "U": known.a}).astype(str)
    probes["col"] = np.where(known.b < 0, "2", np.where(known.red, "R", "G"))
    addresses = known.controls["address"].astype(str)
    controls = pd.DataFrame({"Probe_ID": "ctl_" + addresses + "_" + known.controls["kind"].str.upper(), "U": addresses})
    ordering = manifest.with_name("ordering.tsv")
    pd.concat([probes.replace("-1", None), controls]).to_csv(ordering, sep="\t", index=False, na_rep="NA")
    found, expected = load(green, ordering), load(green, manifest)
    np.testing.assert_array_equal(found.beta, expected.beta)
    assert found.measures["bisulfite_2"] == expected.measures["bisulfite_2"]
    assert "bisulfite_1" not in found.measures


def test_a_probe_without_beads_has_no_value(pairs):
    green, _, manifest = pairs
    known, idat = read_addresses(manifest), read_idat(green)
    beads = np.where(idat.addresses == known.a[0], 0, idat.beads)
    write_idat(green, idat.addresses, idat.means, beads, idat.slide, idat.position)
    calls = load(green, manifest)
    row = calls.probe.tolist().index(known.probes[0].as_py())
    assert np.isnan([calls.beta[row], calls.intensity[row]]).all()


def swap(green, _):
    red = red_of(green).read_bytes()
    green.copy(red_of(green))
    green.write_bytes(red)


def anonymous_mix(green, other):
    for source, target in ((green, green), (red_of(other), red_of(green))):
        idat = read_idat(source)
        write_idat(target, idat.addresses, idat.means, idat.beads, "", "")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda green, _: red_of(green).unlink(), "the other half, .*_Red.idat, is missing"),
        (swap, "colours swapped"),
        (lambda green, other: red_of(other).copy(red_of(green)), "two different samples, scanned at"),
        (anonymous_mix, "two different samples: their numbers of beads"),
        (lambda green, _: green.copy(red_of(green)), "one is a copy"),
        (lambda green, _: green.write_bytes(green.read_bytes()[:-30]), "cut short"),
        (lambda green, _: green.write_bytes(gzip.compress(green.read_bytes())[:-30]), "cut short"),
        (lambda green, _: green.write_bytes(b""), "is empty"),
        (lambda green, _: green.write_text("<html>"), "not an IDAT file"),
        (lambda green, _: green.write_bytes(gzip.compress(b"IDAT" + bytes(2**26), 1)), "which is the limit"),
    ],
)
def test_a_faulty_pair_is_named(pairs, spoil, words):
    green, other, manifest = pairs
    spoil(green, other)
    with pytest.raises(InputError, match=f"{green.name}.*{words}"):
        load(green, manifest)


@pytest.mark.parametrize(("array", "words"), [(None, "colours of the probes"), ("MSA", "does not fit")])
def test_another_arrays_manifest_is_refused(pairs, tmp_path, array, words):
    """The first has the file's addresses, for other probes."""
    other = write_idats(simulate.cohort(600, 1), tmp_path / "other", array, seed=2)["manifest"]
    with pytest.raises(InputError, match=words) as refusal:
        load(pairs[0], Path(other))
    assert pairs[0].name in str(refusal.value)


def test_a_damaged_file_is_refused_or_read_and_never_allocates_by_its_lengths(pairs):
    green, _, manifest = pairs
    sound, rng, refused = green.read_bytes(), np.random.default_rng(1), 0
    lengths = [0, 1, 2**31 - 1, 2**32 - 1, 2**31, len(sound)]
    tracemalloc.start()
    for trial in range(600):
        data = bytearray(sound)
        for _ in range(rng.integers(1, 4)):
            at = int(rng.choice([rng.integers(130), len(sound) - rng.integers(4, 40), rng.integers(len(sound) - 4)]))
            data[at : at + 4] = struct.pack("<I", rng.choice([*lengths, rng.integers(2**32)]))
        green.write_bytes(data[: rng.integers(len(data))] if trial % 5 == 0 else data)
        count_addresses(bytes(data[:1024]))
        try:
            load(green, manifest) if trial % 10 == 1 else read_idat(green)
        except InputError as error:
            refused += green.name in str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 300 < refused < 600
    assert peak < 2**27


@pytest.mark.parametrize("level", [0, 1, 2**16 - 1])
def test_a_flat_channel_gives_no_error(pairs, level):
    green, _, manifest = pairs
    idat = read_idat(green)
    write_idat(green, idat.addresses, np.full(len(idat.means), level), idat.beads, idat.slide, idat.position)
    try:
        beta = load(green, manifest).beta
    except InputError as error:
        assert level and green.name in str(error)
    else:
        assert not ((beta < 0) | (beta > 1)).any()
