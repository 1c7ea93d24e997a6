"""Reading a batch of per-sample files. The steps that run once are given its summaries, never every value."""

from collections.abc import Mapping
from pathlib import Path

from epiloom.errors import InputError
from epiloom.ingest.cohort import Plan
from epiloom.ingest.haplotypes import PARTS, save_haplotypes
from epiloom.ingest.merging import all_probes
from epiloom.ingest.references import fetch
from epiloom.readers.calls import save_calls, save_problem
from epiloom.readers.reader import Given
from epiloom.readers.stored import Stored, open_calls, save_probes
from epiloom.support.parallel import each

FOLDERS = "sites", "values"


def read(plan: Plan, files: Mapping[str, str], out: Path, threads: int) -> list[Stored]:
    """Save the calls of these samples' files, and one list of all the probes that they name."""
    column = {name: i for i, name in enumerate(plan.sheet.samples)}
    for folder in FOLDERS:
        (out / folder).mkdir(parents=True, exist_ok=True)
    references = {option: Path(address) for option, address in plan.files.items()}
    references |= fetch(plan, ["manifest", "manifest_ids", "addresses"])  # a task is not given the others

    def read_one(sample: str) -> None:
        file, sites, values = Path(files[sample]), *(out / each / f"{column[sample]:05}.zip" for each in FOLDERS)
        partner = plan.extra_files.get(sample, {}).get("partner")
        given = Given(
            path=file,
            partner=Path(partner) if partner else None,
            files=references,
            detection_p=plan.settings.detection_p,
            genome=plan.settings.genome,
            context=plan.settings.context,
        )
        try:
            save_calls(sample, given, plan.settings.format, sites, values)
            if PARTS[0] in (extra := plan.extra_files.get(sample, {})):
                save_haplotypes(open_calls([sites], [values])[0], extra, given, plan.settings.format)
        except InputError as error:  # `merge` reports those of all batches at once
            save_problem(sample, file, "\n".join(error.problems[: 1 if plan.screens else None]), sites, values)

    each(read_one, sorted(files, key=column.__getitem__), threads)
    samples = open_calls(out.glob("sites/*"), out.glob("values/*"))
    if lists := {(each.about.probes, each.about.measures.get("array")): each for each in samples if each.about.probes}:
        tables = (each.probes().assign(array=array) if array else each.probes() for (_, array), each in lists.items())
        save_probes(all_probes(tables) if len(lists) > 1 else next(tables), out / "probes")  # `merge` drops repeats
    return samples
