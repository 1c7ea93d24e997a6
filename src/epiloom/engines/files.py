"""The files that an engine's options name: where they are, and what the engine is given of them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from epiloom.contract import Engine, Needs
from epiloom.planning.options import tagged
lazy from epiloom.readers.bed import read_bed
lazy from epiloom.support.store import load_model


def addresses(engine: Engine, options: Mapping[str, Any], needs: Needs) -> dict[str, str]:
    """What to stage, by option."""
    return {key: options[key] for tag in ("bed", "model") for key in tagged(engine.options, tag) if options[key]}


def open_files(engine: Engine, paths: Mapping[str, str]) -> dict[str, Any]:
    """A hook's `files`, from local copies of `addresses`. The first `ModelFile` goes to `epiloom_reopen` instead."""
    models = tagged(engine.options, "model")
    return {
        option: load_model(Path(path), engine.name) if option in models else read_bed(Path(path))
        for option, path in paths.items()
        if option not in models[:1]
    }
