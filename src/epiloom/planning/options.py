"""Checking options against their model."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from epiloom.errors import InputError


def tagged(model: type[BaseModel], tag: str) -> list[str]:
    """The fields whose type is annotated with this tag, such as "file"."""
    return [name for name, field in model.model_fields.items() if tag in field.metadata]


def validate[M: BaseModel](model: type[M], given: Mapping[str, Any], prefix: str = "") -> M:
    """Check options against their model, and word each failure as the user typed it."""
    try:
        return model.model_validate(dict(given))
    except ValidationError as error:
        problems = []
        for failure in error.errors():
            key = str(failure["loc"][0]) if failure["loc"] else ""
            if failure["type"] == "extra_forbidden":
                near = get_close_matches(key, model.model_fields, n=1)
                hint = f" Did you mean --{prefix}{near[0]}?" if near else ""
                problems.append(f"There is no option --{prefix}{key}.{hint}")
            elif failure["type"] == "missing":
                problems.append(f"Give --{prefix}{key}. {model.model_fields[key].description}.")
            else:
                where = f"--{prefix}{key} {failure['input']!r}" if key else prefix.rstrip(".")
                problems.append(f"{where}: {failure['msg'].removeprefix('Value error, ')}.")
        raise InputError(*problems) from None
