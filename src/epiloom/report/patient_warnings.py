"""The run's warnings as one patient's page shows them: all that bear on this sample, and no other sample's name."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from epiloom.ingest.cohort import Cohort
from epiloom.report.cells import counted
from epiloom.sections import Section, Text

# Messages quote names or list them. Elsewhere a sample called "6" or "control" is only a word.
NAMED = r"""(['"]|[:,;] |and )({})(?=['"]|[,;:.](?:\s|$)| and | \(|$)"""


class PatientWarnings:
    def __init__(self, cohort: Cohort, checks: pd.DataFrame, by_screen: Mapping[str, Sequence[str]]) -> None:
        self._failed = cohort.run.failed
        doubtful = checks[checks["status"] == "warning"]
        self._doubts = dict(zip(doubtful["sample"], doubtful["reason"], strict=True))
        names = sorted(cohort.sheet.samples, key=len, reverse=True)
        self._name = re.compile(NAMED.format("|".join(map(re.escape, names))))
        lines = [(screen, line) for screen, own in [*by_screen.items(), ("", cohort.warnings)] for line in own]
        self._lines = [(screen, line, {found[2] for found in self._name.finditer(line)}) for screen, line in lines]

    def quality(self, sample: str) -> str:
        if sample in self._failed:
            return f"Failed. {self._failed[sample]}"
        return f"Passed with a warning: {self._doubts[sample]}" if sample in self._doubts else "Passed"

    def sections(self, sample: str, only: str | None = None) -> list[Section]:
        """One section, or none if all is well. `only` names the screen whose own page this is."""
        doubt = self._doubts.get(sample)
        lines, elsewhere = [f"Quality control of this sample: {doubt}."] if doubt else [], 0
        for screen, line, names in self._lines:
            if names and sample not in names:
                elsewhere += not only
            elif (not only or screen in ("", only)) and not (doubt and doubt in line):
                text = self._name.sub(lambda found: found[0] if found[2] == sample else f"{found[1]}[other]", line)
                lines.append(f"{screen}: {text}" if screen and not only else text)
        if elsewhere:
            lines.append(f"The run's report has {counted(elsewhere, 'warnings')} about other samples.")
        return [Section(title="Warnings", content=[Text(text="\n".join(lines), tone="warning")])] if lines else []
