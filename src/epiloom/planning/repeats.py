"""Noticing from a column's name that the sheet holds several samples of one person."""

import re
from collections import Counter

from epiloom.design import Roles, Sheet
from epiloom.errors import InputError
from epiloom.readers.headers import fold
from epiloom.support.problems import quoted

NUMBER = r"_?(id|no|nr|num|number|code|name|barcode)"
PERSON = "subject|subj|donor|individual|participant|person|volunteer|animal"
# These may also head a column of kinds: patient yes or no, twin MZ or DZ.
PERSON_OR_KIND = "patient|pair|twin|twin_?pair|matched_?pair|family|mouse"
SURE = re.compile(rf"({PERSON})|(\w+_)?({PERSON}|{PERSON_OR_KIND}){NUMBER}")
LIKELY = re.compile(rf"{PERSON_OR_KIND}|id")
MIN_LIKELY = 3  # different values, to be more than kinds


def ask_about_repeats(sheet: Sheet, roles: Roles) -> None:
    """Samples of one person are alike, and pass for an effect unless the tests are told."""
    if roles.subject is not None:
        return
    for name, cells in sheet.columns.items():
        counts = Counter(filter(None, cells))
        named = SURE.fullmatch(fold(name)) or (LIKELY.fullmatch(fold(name)) and len(counts) >= MIN_LIKELY)
        if named and 1 < len(counts) < counts.total() and name not in [roles.phenotype, *roles.adjusted]:
            value, count = counts.most_common(1)[0]
            raise InputError(
                f"Column '{name}' of {sheet.name} suggests that some samples belong together: {count} of them have "
                f"{quoted(value)}. Give --subject {name} to account for that, or --subject none if the samples are "
                "independent."
            )
