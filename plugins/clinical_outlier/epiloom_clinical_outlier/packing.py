"""Nested dataclasses of arrays as the flat dictionaries that the host stacks and stores."""

from typing import Any

import numpy as np

from epiloom import Arrays


def pack(prefix: str, parts: Any) -> Arrays:
    """The fields of a dataclass, or the items of a dictionary, as `prefix.name`."""
    items = parts if isinstance(parts, dict) else vars(parts)
    return {f"{prefix}.{name}": np.asarray(value) for name, value in items.items()}


def unpack(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name.removeprefix(start): value for name, value in arrays.items() if name.startswith(start)}
