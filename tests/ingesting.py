"""What the engines would be given, for tests of the readers."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

from epiloom import InputError
from epiloom.engines.plan import plan
from epiloom.ingest.cohort import Cohort
from epiloom.planning.params import merge
from epiloom.runtime.loop import run_steps
from epiloom.runtime.runner import workspace
from epiloom.support import store


@dataclass
class Ingested:
    cohort: Cohort
    beta: pd.DataFrame  # by chrom and pos, a column per sample
    coverage: pd.DataFrame | None

    def left_out(self, reason):
        return next((each for each in self.cohort.left_out if each.reason == reason), None)


def ingest_into(folder, planned):
    run_steps([step for step in planned.steps() if step.group == "ingest"], workspace(planned, folder))


def ingested(**options):
    """The samples as a segmenter gets them, which is before any coverage rule."""
    given = {key: str(value) for key, value in options.items() if value is not None}
    planned = plan(merge({"genome": "hg19", "engines": "methylseg"}, given))
    with tempfile.TemporaryDirectory() as folder:
        ingest_into(Path(folder), planned)
        samples = [each for path in sorted(Path(folder).glob("samples/*")) for each in store.load_samples(path)]

        def table(field):
            columns = {
                each.name: pd.Series(getattr(each, field), [each.sites["chrom"].astype(str), each.sites["pos"]])
                for each in samples
            }
            return pd.DataFrame(columns).sort_index()

        cohort = Cohort.load(Path(folder, "cohort.json"))
        return Ingested(cohort, table("beta"), table("coverage") if cohort.run.counts else None)


def refusal(**options):
    with pytest.raises(InputError) as caught:
        ingested(**options)
    return "\n".join(caught.value.problems)


def sheet_of(path, samples, **columns):
    pd.DataFrame({"sample": list(samples), **columns}).to_csv(path, index=False)
    return path
