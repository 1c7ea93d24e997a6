"""The images, built and run with podman. `.ci/containers.sh` sets up a machine that can reach no registry."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from urllib.request import Request, urlopen

import pytest

from studies.releases import ROOT
from studies.runs import ENGINES, Launcher, differing, tables, unavailable, words

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("containers")]

SET_UP = ROOT / ".cache" / "containers"
IMAGES = [sys.executable, ROOT / "containers" / "images.py"]
STEPS = ["plan", "ingest", "regions", "dmr", "segment", "screen", "report"]
TAG = "test"


def call(*command, **env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def images():
    if not shutil.which("podman") or not (SET_UP / "base").exists():
        unavailable("podman is not set up for the image tests; run .ci/containers.sh as root")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_CONF", str(SET_UP / "containers.conf"))
        base = (SET_UP / "base").read_text().strip()
        call(*IMAGES, "build", "--tool", "podman", "--tag", TAG, "--base", base, "--offline")
        yield {step: f"localhost/epiloom-{step}:{TAG}" for step in STEPS}


@pytest.fixture(scope="module")
def folder():
    """One that the tasks' user can enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def contained(images, folder, cohort, example):
    """All five engines in their images, and the example plugin in one derived from them."""
    (context := folder / "context").mkdir()
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", context, ROOT / "plugins" / "example")
    derived, recipe = f"localhost/epiloom-example:{TAG}", ROOT / "containers" / "plugin.Dockerfile"
    arguments = [f"--build-arg=BASE={images['dmr']}", "--build-arg=ENGINE=example"]
    call("podman", "build", "--network=none", *arguments, "--file", recipe, "--tag", derived, context)

    # As in a cloud, a task sees copies of its inputs and nothing else. As on a cluster, it may write nowhere else.
    # A machine that pins OpenBLAS's kernels must pin the tasks' too, or the last bits differ.
    (folder / "strict.config").write_text(
        """
        process.stageInMode = 'copy'
        process.beforeScript = 'chmod a+rwx .; umask 0'
        process.containerOptions = '--user 4321:4321 --read-only'
        env.NUMBA_DEBUG_CACHE = '1'
    """
        + "".join(f"env.{name} = '{value}'\n" for name, value in os.environ.items() if name.startswith("OPENBLAS_"))
    )
    options = cohort.write(folder / "in") | {"engines": f"{ENGINES},example"}
    launch = ["-profile", "podman", "-c", "strict.config", "--tag", TAG, "--images.example", derived]
    done = Launcher(folder).run(*launch, *words(options))
    path = os.pathsep.join(filter(None, [str(example), os.environ.get("PYTHONPATH")]))
    direct = Launcher(folder, env={"PYTHONPATH": path}).epiloom("run", *words(options))
    return SimpleNamespace(folder=folder, results=folder / "results", done=done, direct=direct, derived=derived)


def test_every_engine_gives_the_tables_of_epiloom_run(contained):
    assert differing(tables(contained.results), contained.direct) == []


def test_a_plugin_runs_in_its_own_image_and_is_reported(contained, images):
    assert "PLAN_ENGINE (example)" in contained.done.names()
    recorded = json.loads((contained.results / "run.json").read_text())["images"]
    assert (recorded["example"], recorded["remedy"]) == (contained.derived, images["dmr"])
    assert "Direction of change" in (contained.results / "report.html").read_text()


def test_the_record_has_the_libraries_of_each_steps_own_image(contained):
    recorded = json.loads((contained.results / "run.json").read_text())["libraries"]

    def having(name):
        return {step for step, versions in recorded.items() if versions.get(name) == metadata.version(name)}

    assert having("numpy") == {"plan", "ingest", "comethylation", *ENGINES.split(","), "example", "report"}
    assert having("numba") == having("numpy") - {"plan", "report"}
    assert having("scikit-learn") == {"methylseg", "clinical-outlier"}
    assert (having("hmmlearn"), having("umap-learn")) == ({"methylseg"}, {"clinical-outlier"})
    assert all(versions["python"].startswith("3.15.") for versions in recorded.values())


def test_no_task_compiles(contained):
    said = [line for path in contained.folder.glob("work/*/*/.command.out") for line in path.read_text().splitlines()]
    assert any("data loaded" in line for line in said)
    assert [line for line in said if "data saved" in line] == []


@pytest.mark.parametrize(
    ("step", "absent"),
    [("plan", "numba"), ("report", "numba"), ("ingest", "sklearn"), ("dmr", "sklearn"), ("segment", "umap")],
)
def test_an_image_holds_no_other_steps_libraries(images, step, absent):
    libraries = call(
        "podman", "run", "--rm", "--network=none", images[step], "sh", "-c", "ls /opt/epiloom/lib/*/site-*"
    )
    assert "pandas" in libraries.split()
    assert absent not in libraries.split()


def test_the_ingest_image_can_load_the_steps_of_per_sample_files(images):
    script = "from epiloom.ingest import files; print(files.__name__)"
    assert "ingest.files" in call("podman", "run", "--rm", "--network=none", images["ingest"], "python", "-c", script)


def test_push_names_each_image_by_digest(images, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "store")}}
    (tmp_path / "registry.yml").write_text(
        json.dumps({"version": "0.1", "storage": storage, "http": {"addr": address}})
    )
    (tmp_path / "registries.conf").write_text(f'[[registry]]\nlocation = "{address}"\ninsecure = true\n')
    # One small file stands for each image: pushing gigabytes would show nothing more.
    (tmp_path / "Dockerfile").write_text("FROM scratch\nCOPY registry.yml /\n")
    call("podman", "build", *(f"--tag=localhost/epiloom-{step}:tiny" for step in STEPS), tmp_path)

    serve = [SET_UP / "registry" / "usr" / "bin" / "docker-registry", "serve", tmp_path / "registry.yml"]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as registry:
        try:
            assert any("listening on" in line for line in registry.stderr)
            push = ["push", f"{address}/lab", "--tool", "podman", "--tag", "tiny"]
            pinned = json.loads(call(*IMAGES, *push, CONTAINERS_REGISTRIES_CONF=str(tmp_path / "registries.conf")))
            assert sorted(pinned["images"]) == sorted(STEPS)
            name, digest = pinned["images"]["dmr"].split("@")
            assert name == f"{address}/lab/epiloom-dmr"
            accept = {"Accept": "application/vnd.oci.image.manifest.v1+json"}
            with urlopen(Request(f"http://{address}/v2/lab/epiloom-dmr/manifests/{digest}", headers=accept)) as reply:
                assert json.load(reply)["layers"]
        finally:
            registry.terminate()
