"""The summary as MultiQC custom content. MultiQC takes all text for HTML, and copies it into spreadsheets."""

import html
import re
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from epiloom.report.overview import Overview
from epiloom.report.study import Study
from epiloom.support.outputs import file_names


def write_multiqc(study: Study, overview: Overview, folder: Path) -> None:
    def items(lines: list[str]) -> str:
        return "<ul>" + "".join(f"<li>{html.escape(line)}</li>" for line in lines) + "</ul>"

    summary = f"<p>{html.escape(overview.comparison)}</p>" + items([f"{a}: {b}" for a, b in overview.found.items()])
    if overview.attention:
        summary += "<p>Needs attention:</p>" + items(overview.attention)
    parts = {
        "summary": {"plot_type": "html", "data": summary},
        "samples": _table(study.checks, "samples"),
    }
    if study.tests:
        counts = [
            (each.job.name, each.regions["region"].nunique(), each.hits["region"].nunique()) for each in study.tests
        ]
        parts["regions"] = _table(pd.DataFrame(counts, columns=["engine", "regions", "significant"]), "regions")
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        header = {
            "id": f"epiloom_{name}",
            "section_name": name.title(),
            "parent_id": "epiloom",
            "parent_name": "Epiloom",
        }
        (folder / f"epiloom_{name}_mqc.json").write_bytes(to_json(header | part, inf_nan_mode="null"))


def _table(table: pd.DataFrame, name: str) -> dict[str, Any]:
    """Rows are named as the samples' files are, which keeps them distinct and free of markup."""
    key = table.columns[0]
    names = [re.sub(r"^\+", "~+", safe) for safe in file_names(table[key].tolist()).values()]
    rows = [
        {_plain(column): _plain(value) for column, value in row.items() if pd.notna(value)}
        for row in table.drop(columns=key).to_dict("records")
    ]
    formats = {_plain(column): {"format": "{:,.3f}"} for column in table.select_dtypes("floating")}
    return {
        "plot_type": "table",
        "pconfig": {"id": f"epiloom_{name}_table", "title": f"Epiloom: {name}", "col1_header": key.title()},
        "headers": {_plain(column): formats.get(_plain(column), {}) for column in table.columns[1:]},
        # MultiQC trims the names of a bare mapping, and would merge a.bam with a. Inside a list it leaves them alone.
        "data": [dict(zip(names, rows, strict=True))],
    }


def _plain(value: Any) -> Any:
    """Text with nothing that a page or a spreadsheet would act on."""
    return re.sub(r"^[\s=@+-]+|[^\w .,;:%()/+-]", "_", value) if isinstance(value, str) else value
