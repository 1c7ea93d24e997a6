"""Templates in, one self-contained page out. All text is escaped, and the page may make no request."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from epiloom.report.cells import Column, counted, shown_column
from epiloom.report.compact import figure_json, packed
from epiloom.sections import Choice, Figure, Table
from epiloom.version import __version__

HERE = Path(__file__).parent
CHOICE_BYTES = 3_000_000  # a figure for each of thousands of samples must not swamp the page


def render(template: str, scripts: tuple[str, ...], **values: Any) -> str:
    style, script = _assets("style.css"), _assets(*scripts)
    # Only these very bytes may run, so markup that slipped through would still do nothing.
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )
    return _environment().get_template(template).render(style=style, script=script, policy=policy, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"version": __version__, "counted": counted}
    environment.filters |= {"data": _data, "columns": _columns, "cells": _cells, "offered": _offered}
    return environment


@cache
def _assets(*names: str) -> Markup:
    return Markup("\n".join((HERE / "assets" / name).read_text(encoding="utf-8") for name in names))


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _data(figure: Figure) -> Markup:
    return Markup(figure_json(figure))


def _offered(choice: Choice) -> list[tuple[Figure, str]]:
    """The first figures and their packed data, as many as there is room for."""
    offered, size = [], 0
    for figure in choice.figures:
        offered.append((figure, data := packed(figure_json(figure).encode())))
        if (size := size + len(data)) > CHOICE_BYTES:
            break
    return offered


def _columns(table: Table) -> list[Column]:
    return [shown_column(name, values) for name, values in table.columns.items()]


def _cells(columns: Sequence[Column], table: Table) -> list[Markup]:
    """Each row's cells. Joined here because a template's loop takes several times as long on a large cohort."""

    def cells(column: Column) -> list[str]:
        texts = column.cells if column.numeric else [str(escape(text)) for text in column.cells]
        for row, address in enumerate(table.links.get(column.name, [])):
            if address:
                texts[row] = f'<a href="{escape(address)}" target="_blank" rel="noreferrer">{texts[row]}</a>'
        prose = max(map(len, column.cells), default=0) > 32
        start = '<td class="n">' if column.numeric else '<td class="prose">' if prose else "<td>"
        return [start + text for text in texts]

    return [Markup("".join(row)) for row in zip(*map(cells, columns), strict=True)]
