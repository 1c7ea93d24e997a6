"""Build or push the image of each executable: `python containers/images.py build --help`."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from epiloom.version import __version__

ROOT = Path(__file__).resolve().parents[1]
STEPS = [path.name.removeprefix("epiloom-") for path in sorted((ROOT / "bin").glob("epiloom-*"))]

tool_option = click.option("--tool", type=click.Choice(["docker", "podman"]), default="docker", show_default=True)
tag_option = click.option("--tag", default=__version__, show_default=True)


def image(step: str, tag: str, registry: str = "localhost") -> str:
    return f"{registry.rstrip('/')}/epiloom-{step}:{tag}"


def call(*words: str | Path) -> None:
    if shutil.which(words[0]) is None:
        raise click.ClickException(f"{words[0]} is not installed.")
    if subprocess.run(words, stdout=sys.stderr).returncode:
        raise click.ClickException(f"This failed: {' '.join(map(str, words))}")


@click.group()
def main() -> None:
    """The images of Epiloom's executables."""


@main.command()
@tool_option
@tag_option
@click.option("--base", help="An image with Python 3.15 and Bash, in place of the public one")
@click.option("--offline", is_flag=True, help="Make the wheels here, for this Python, and build without a network")
def build(tool: str, tag: str, base: str | None, offline: bool) -> None:
    """Build localhost/epiloom-STEP:TAG for every step."""
    with tempfile.TemporaryDirectory() as folder:
        context, pip = Path(folder), [sys.executable, "-m", "pip", "--quiet"]
        for source in ("requirements.lock", "containers/install", "containers/Dockerfile"):
            shutil.copy(ROOT / source, context)
        (context / "wheels").mkdir()
        call(*pip, "wheel", "--no-deps", "--wheel-dir", context, ROOT)
        if offline:
            (own,) = context.glob("*.whl")
            call(*pip, "wheel", "--constraint", context / "requirements.lock", "--wheel-dir", context / "wheels", own)
        options = ["--network=none"] * offline + [f"--build-arg=BASE={base}"] * bool(base)
        for step in STEPS:
            call(tool, "build", *options, "--target", step, "--tag", image(step, tag), context)


@main.command()
@click.argument("registry")
@tool_option
@tag_option
def push(registry: str, tool: str, tag: str) -> None:
    """Push the built images to REGISTRY, and print a params file that names each by its digest."""
    pinned = {}
    for step in STEPS:
        remote = image(step, tag, registry)
        call(tool, "tag", image(step, tag), remote)
        pinned[step] = f"{remote.rpartition(':')[0]}@{_pushed(tool, remote)}"
    click.echo(json.dumps({"images": pinned}, indent=2))


def _pushed(tool: str, remote: str) -> str:
    """Push an image, and return the digest under which the registry keeps it."""
    if tool == "podman":
        with tempfile.NamedTemporaryFile("r") as digest:
            call(tool, "push", "--digestfile", digest.name, remote)
            return Path(digest.name).read_text().strip()
    call(tool, "push", remote)
    known = json.loads(subprocess.check_output([tool, "image", "inspect", remote]))[0]["RepoDigests"]
    name = remote.rpartition(":")[0].removeprefix("docker.io/")
    return next(digest for repository, digest in (each.split("@") for each in known) if repository == name)


if __name__ == "__main__":
    main()
