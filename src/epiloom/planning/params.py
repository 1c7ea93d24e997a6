"""Options as they arrive: from the command line, a params file or Nextflow, in any spelling."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import yaml

from epiloom.errors import InputError
from epiloom.support.paths import at_home

Params = dict[str, Any]


def snake(name: str) -> str:
    """One spelling for min-cpgs, minCpgs and min_cpgs."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|-", "_", name).lower()


def merge(*sources: Mapping[str, Any]) -> Params:
    """Flatten to `option` and `engine.option` keys in one spelling. Later sources win; empty is not given."""
    merged: Params = {}
    for source in sources:
        for key, value in source.items():
            if isinstance(value, Mapping):
                merged |= merge({f"{key}.{inner}": each for inner, each in value.items()})
            elif value is not None and value != "":
                merged[snake(str(key))] = value
    return merged


def with_home(params: Params) -> Params:
    """For options that no shell has seen. Not for a Nextflow task, whose home is not the user's."""
    folders = {key: "~/" for key in ("outdir", "mirror") if params.get(key) == "~"}
    return {key: at_home(value) if isinstance(value, str) else value for key, value in (params | folders).items()}


def options_of(params: Params, plugin: str) -> Params:
    prefix = f"{snake(plugin)}."
    return {key.removeprefix(prefix): value for key, value in params.items() if key.startswith(prefix)}


def parse_arguments(words: Sequence[str]) -> Params:
    """`--key value`, `--key=value`, or a bare `--key` for true, as Nextflow reads them."""
    params: Params = {}
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("--"):
            raise InputError(f"Unexpected '{word}'. Options start with --, and lists take commas without spaces.")
        key, equals, value = word[2:].partition("=")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
        params[key] = value
    return params


def read_params_file(path: Path) -> Params:
    """YAML or JSON. Values stay text, so that a level such as 007 or `no` is what was typed."""

    class TextLoader(yaml.SafeLoader):
        pass

    TextLoader.yaml_implicit_resolvers = {
        first: [each for each in resolvers if each[0].endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".json":
            params = json.loads(content, parse_int=str, parse_float=str)
        else:
            params = yaml.load(content, TextLoader)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid YAML or JSON: {error}") from None
    if not isinstance(params, dict):
        raise InputError(f"{path} must hold options by name, such as `genome: hg19`.")
    return params


def typed_level(value: Any, levels: Iterable[str]) -> str:
    """The level that was typed, where Nextflow has turned 007 into 7 or FALSE into a boolean."""
    if isinstance(value, str):
        return value

    def converts_to_value(level: str) -> bool:
        if isinstance(value, bool):
            return level.lower() == str(value).lower()
        try:
            return float(level) == value
        except ValueError:
            return False

    fitting = sorted(level for level in set(levels) if converts_to_value(level))
    if len(fitting) > 1:
        raise InputError(
            f"--baseline arrived as {json.dumps(value)}, which fits the levels {' and '.join(fitting)}. "
            "Give it in quotes in a params file."
        )
    return fitting[0] if fitting else json.dumps(value)
