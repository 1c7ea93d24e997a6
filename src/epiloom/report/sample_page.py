"""One sample's page, to print and file."""

from collections.abc import Sequence

from epiloom.engines.jobs import Job
from epiloom.report.render import render
from epiloom.sections import Section

SCRIPTS = ("drawing.js", "figures.js", "page.js")


def sample_page(name: str, job: Job, sections: Sequence[Section]) -> str:
    """Holds no time, path or other sample, so that it is the same alone or in any batch."""
    return render("sample.html", SCRIPTS, name=name, job=job, sections=sections)
