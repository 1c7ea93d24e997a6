"""IDAT files of several arrays in one run: joined on the probes that all have, with the array as a batch."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from epiloom.data import Array
from epiloom.design import build_design, check_design
from epiloom.errors import InputError
from epiloom.ingest.cohort import Cohort, Plan
from epiloom.ingest.merging import Merged, keep_sites, leave_out_sites
from epiloom.ingest.placing import unmasked
from epiloom.readers.mask import stems
from epiloom.readers.stored import Stored, probe_names

COLUMN = "array_type"  # since minfi's sheets call the position on the slide `Array`


def merge_common(probes: pd.DataFrame, merge: Callable[[pd.DataFrame], Merged], cohort: Cohort) -> Merged:
    """`probes` has a row for each probe of each array, and `merge` places a list of them."""
    array, arrays = pd.factorize(probes["array"])

    def in_all(codes: Array, size: int) -> Array:
        seen = np.zeros((len(arrays), size + 1), bool)  # the last is for those without a code
        seen[array, codes] = True
        return seen[:, :-1].all(axis=0)

    coded = pc.dictionary_encode(stems(probe_names(probes)))
    common = in_all(codes := coded.indices.to_numpy(), len(coded.dictionary))
    if not common.any():
        raise InputError(f"The arrays {' and '.join(sorted(arrays))} share no probe. Analyse them in separate runs.")
    lost = coded.dictionary.filter(~common)
    cohort.leave_out("CpGs", "not on every array", sorted(lost.to_pylist()), len(lost))
    merged = merge(probes.loc[common[codes], ["probe"]].drop_duplicates(ignore_index=True))
    assert merged.probes is not None
    site = probes["probe"].map(merged.probes.set_index("probe")["site"]).fillna(-1).to_numpy(np.int64)
    # The mask may have taken one array's probe and left another's.
    kept = in_all(site, len(merged.sites)) | ~unmasked(merged.sites)
    leave_out_sites(cohort, "masked on one of the arrays", merged.sites, ~kept)
    site = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[site]
    placed = probes[["probe"]].assign(site=site).drop_duplicates("probe", ignore_index=True)
    return Merged(keep_sites(merged.sites, kept), placed)


def add_batch(plan: Plan, cohort: Cohort, samples: Sequence[Stored]) -> None:
    """Adjust for the array, unless the design already does, as with --batch slide."""
    arrays = [sample.about.measures.get("array") for sample in samples]
    counts = Counter(filter(None, arrays))
    cohort.facts["arrays"] = ", ".join(f"{name} ({count:,})" for name, count in sorted(counts.items()))
    before = build_design(cohort.sheet, cohort.roles).nuisance
    cells: list[str | None] = [name or counts.most_common(1)[0][0] for name in arrays]
    cohort.sheet = cohort.sheet.model_copy(update={"columns": cohort.sheet.columns | {COLUMN: cells}})
    roles = cohort.roles.model_copy(update={"batch": [*cohort.roles.batch, COLUMN]})
    design = build_design(cohort.sheet, roles)
    if np.linalg.matrix_rank(design.nuisance) > np.linalg.matrix_rank(before):
        cohort.roles = roles
        cohort.facts["arrays"] += f", joined on their common probes, with '{COLUMN}' as a batch"
        if plan.tests_regions:
            try:
                check_design(design)
            except InputError as error:
                why = f"The samples are from several arrays, so the array is a batch, named '{COLUMN}'."
                raise InputError(*(f"{why} {each}" for each in error.problems)) from None
