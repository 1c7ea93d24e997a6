import hashlib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from epiloom import Engine, InputError, Needs, Options, PublicFile, TableFile
from epiloom.cli.main import main
from epiloom.engines import plugins
from epiloom.engines.files import addresses, open_files
from epiloom.readers import arrays, downloads
from tests.serving import serving

TEXT = b"probe,weight\ncg01,0.5\n"


class Weights(Options):
    weights: TableFile = "one"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An engine whose public files are on a loopback server."""
    (served := tmp_path / "served").mkdir()
    with serving(served, tmp_path, monkeypatch) as (httpd, asked):
        url = f"http://127.0.0.1:{httpd.server_port}"
        monkeypatch.setenv("EPILOOM_MIRROR", url)
        public = {}
        for name in ("one", "two"):
            (served / f"{name}.csv").write_bytes(TEXT)
            checksum = hashlib.sha256(TEXT).hexdigest()
            public[name] = PublicFile(url=f"{url}/{name}.csv", sha256=checksum, credit=name, terms="Ask first.")
        engine = Engine(
            name="toy", kind="covariate", description="", citation="", contract=1, options=Weights, public=public
        )
        yield SimpleNamespace(engine=engine, served=served, asked=asked, cache=tmp_path / "cache")
        httpd.shutdown()


def opened(site, value, mirror=None):
    return open_files(site.engine, addresses(site.engine, {"weights": value}, Needs(), mirror))


def test_downloaded_once_after_the_terms_are_shown(site, caplog):
    for _ in range(2):
        files = opened(site, "One, two")
        assert list(files) == ["one", "two"]
        assert files["two"]["weight"].tolist() == [0.5]
    assert site.asked == ["/one.csv", "/two.csv"]
    assert caplog.text.count("Ask first.") == 2


def test_a_damaged_copy_is_fetched_again(site):
    opened(site, "one")
    next(site.cache.rglob("one.csv")).write_text("probe,weight\ncg01,9\n")
    assert opened(site, "one")["one"]["weight"].tolist() == [0.5]


def test_another_file_is_refused_from_a_server_or_a_folder(site):
    (site.served / "one.csv").write_text("probe,weight\ncg01,9\n")
    for mirror in (None, str(site.served)):
        with pytest.raises(InputError, match="checksum"):
            opened(site, "one", mirror)
    assert not list(site.cache.rglob("one.csv"))


def test_a_folder_serves_without_the_network(site):
    assert "two" in opened(site, "two", str(site.served))
    assert list(opened(site, str(site.served / "two.csv"))) == ["weights"]
    assert not site.asked


def test_faults_are_named(site, tmp_path):
    with pytest.raises(InputError, match="choose from one, two"):
        opened(site, "three")
    with pytest.raises(InputError, match=r"mirror has no .*epiloom fetch"):
        opened(site, "one", str(tmp_path))


def test_fetch_fills_a_mirror_and_names_what_it_lacks(site, tmp_path, monkeypatch):
    """EPILOOM_MIRROR is the loopback server, so the arrays' files come from there too."""
    monkeypatch.setattr(plugins, "installed", lambda: {"toy": None})
    monkeypatch.setattr(plugins, "load", lambda _: SimpleNamespace(engine=site.engine))
    urls = arrays.public_manifest("EPIC", "hg38"), arrays.public_mask("EPIC"), arrays.public_addresses("EPIC")
    *names, last = "hg38.cpgIslandExt.txt.gz", *(url.rpartition("/")[2] for url in urls)
    for name in names:
        (site.served / name).write_bytes(TEXT)
    monkeypatch.setitem(downloads.CHECKSUMS, last, hashlib.sha256(TEXT).hexdigest())  # it is a stand-in
    command = ["fetch", str(tmp_path / "mirror"), "toy", "epic", "--genome", "GRCh38"]

    first = CliRunner().invoke(main, command)
    assert first.exit_code == 2
    assert f"{last} could not be fetched (the server answered 404)" in first.stderr
    assert "Ask first." in first.stdout

    (site.served / last).write_bytes(TEXT)
    site.asked.clear()
    assert CliRunner().invoke(main, command).exit_code == 0
    assert set(site.asked) - {"/SHA256SUMS"} == {f"/{last}"}
    assert all((tmp_path / "mirror" / name).read_bytes() == TEXT for name in [*names, last])
    assert list(opened(site, "one,two", str(tmp_path / "mirror"))) == ["one", "two"]
