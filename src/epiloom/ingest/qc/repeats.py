"""Noticing from the genotype probes that the cohort holds several samples of one person."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from epiloom.data import to_beta
from epiloom.design import Roles
from epiloom.errors import InputError
from epiloom.readers.matrix import Matrix
from epiloom.support.problems import quoted


def matrix_snps(matrix: Matrix, scale: str) -> pd.DataFrame:
    """Samples by the matrix's rs probes, as betas."""
    if "probe" not in matrix.keys.column_names:
        return pd.DataFrame()
    rows = np.flatnonzero(pc.fill_null(pc.match_substring_regex(matrix.keys["probe"], r"^rs\d"), False))
    values = matrix.rows(rows).T
    return pd.DataFrame(to_beta(values) if scale == "m" else values)


def ask_about_genotypes(samples: pd.DataFrame, roles: Roles) -> None:
    """`samples` is QC's table. A sample that QC left out is no repeat."""
    if roles.subject is not None or "same_genotype_as" not in samples:
        return
    kept = samples[samples["status"] != "excluded"]
    # A person's later samples all name the first, and the first names the second.
    order = pd.Series(samples.index, samples["sample"])
    person = np.fmin(kept.index.to_series(), kept["same_genotype_as"].map(order).astype(float))
    repeated = kept["sample"][person.duplicated(keep=False)]
    if len(repeated):
        first, second = repeated[person == person[repeated.index[0]]].iloc[:2]
        raise InputError(
            f"The genotype probes show that {len(repeated)} samples share their person with another, such as "
            f"{quoted(first)} and {quoted(second)}. Name each sample's person in a column of the sheet and give "
            "--subject COLUMN, or give --subject none to treat the samples as independent."
        )
