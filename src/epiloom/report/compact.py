"""Figures as JSON, with no more points or digits than a page can show."""

import base64
import zlib
from typing import Any

import numpy as np
from pydantic_core import to_json

from epiloom.data import Array
from epiloom.plots import DENSE, visible
from epiloom.sections import Figure, Series

DIGITS = 4  # of a value, counted from the spread of its axis


def figure_json(figure: Figure) -> str:
    """Safe inside a script element. Mappings become pairs, since JavaScript would reorder numeric keys."""
    data = {name: _compact(value) for name, value in figure}
    return to_json(data, inf_nan_mode="null").decode().replace("<", "\\u003c")


def packed(data: bytes) -> str:
    """For what the page unpacks only when the reader asks for it."""
    return base64.b64encode(zlib.compress(data, 4)).decode()  # a third of the default's time, and 4% larger


def _outline(x: Array, *edges: Array) -> Array:
    """The points of a long line that show: the extremes of each short stretch, and the breaks."""
    if len(x) <= DENSE:
        return np.arange(len(x))
    stretch = np.arange(len(x)) * (DENSE // 2) // len(x)
    starts = np.flatnonzero(np.diff(stretch, prepend=-1))
    # NaN sorts last, so a stretch with a break in it keeps the break.
    kept = [np.lexsort((sign * edge, stretch))[starts] for edge in edges for sign in (1, -1)]
    return np.unique(np.concatenate([*kept, np.lexsort((np.isfinite(edges[0]), stretch))[starts], [len(x) - 1]]))


def _compact(value: Any) -> Any:
    if isinstance(value, Series):
        return _series(value)
    if isinstance(value, dict):
        return [[key, _compact(each)] for key, each in value.items()]
    if isinstance(value, list) and value:
        numbers = value[0] is None or isinstance(value[0], float)
        return _rounded(np.array(value, dtype=float)) if numbers else [_compact(each) for each in value]
    return value


def _series(series: Series) -> dict[str, Any]:
    axes = {name: np.array(values, dtype=float) for name in ("x", "y", "y2") if (values := getattr(series, name))}
    if not axes:
        return dict(series)
    kept = visible(axes["x"], axes["y"]) if series.mark in ("points", "rings") else _outline(*axes.values())
    labels = [series.labels[i] for i in kept] if len(series.labels) > 1 else series.labels
    return dict(series) | {name: _rounded(values[kept]) for name, values in axes.items()} | {"labels": labels}


def _rounded(values: Array) -> list[float]:
    finite = values[np.isfinite(values)]
    spread = (np.ptp(finite) or abs(finite[0])) if len(finite) else 0
    places = max(0, DIGITS - int(np.ceil(np.log10(spread)))) if spread else 0
    return values.round(min(places, 300)).tolist()
