"""Joining the sheet to the matrix by name, and the options to the sheet's columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any
from unicodedata import normalize

from epiloom.design import Sheet, as_number
from epiloom.errors import InputError
from epiloom.ingest.cohort import LeftOut
from epiloom.planning.params import typed_level
from epiloom.planning.settings import Settings
from epiloom.readers.headers import find, fold
from epiloom.readers.sheet import sex_of
from epiloom.support.problems import MAX_PER_FILE, listed, quoted

BATCH = re.compile(
    r"(\w+_)?(batch|slide|plate|chip|beadchip|sentrix|array|run|lane|site|cent(er|re)|subject|patient|donor|family|pair)"
    r"_?(id|no|nr|num|number|barcode)?\d?|id"
)
ALIASES = {"gender": "sex", "age_years": "age", "sample_name": "sample", "sample_id": "sample"}


def match_samples(sheet: Sheet, names: Sequence[str], matrix: str) -> tuple[Sheet, dict[str, str], list[LeftOut]]:
    """The sheet's samples that the matrix has, their names there if those differ, and who is left out."""
    counts = Counter(names)
    renamed = _sentrix_names(sheet) if counts.keys().isdisjoint(sheet.samples) else {}
    renamed = {} if counts.keys().isdisjoint(renamed.values()) else renamed
    # An accented letter is the same text whether it is stored as one character or, as on a Mac, as two.
    for spelling in (partial(normalize, "NFC"), lambda name: normalize("NFC", name).casefold()):
        unmet = [sample for sample in sheet.samples if renamed.get(sample, sample) not in counts]
        free = counts.keys() - {renamed.get(sample, sample) for sample in sheet.samples}
        theirs, ours = _by_spelling(free, spelling), _by_spelling(unmet, spelling)
        renamed |= {sample: theirs[key] for key, sample in ours.items() if key in theirs}
    wanted = {renamed.get(sample, sample): sample for sample in sheet.samples}
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise InputError(f"{matrix} has more than one sample named {listed(repeated)}.")
    only_sheet = [sample for name, sample in wanted.items() if name not in counts]
    only_matrix = sorted(counts.keys() - wanted.keys())
    if only_sheet and only_matrix:
        raise InputError(
            f"The names in {sheet.name} and {matrix} do not match: only their letter case may differ. "
            f"Only in the sheet: {listed(only_sheet)}. Only in the matrix: {listed(only_matrix)}.",
            *_near_matches(sheet, only_sheet, only_matrix),
        )
    left_out = [
        LeftOut(what="samples", reason=reason, count=len(some), names=some)
        for reason, some in (("not in the matrix", only_sheet), ("not in the sheet", only_matrix))
        if some
    ]
    return sheet.keep(sample for name, sample in wanted.items() if name in counts), renamed, left_out


def _by_spelling(names: Collection[str], spelling: Callable[[str], str]) -> dict[str, str]:
    """The names whose spelling no other shares."""
    counts = Counter(map(spelling, names))
    return {key: name for name in names if counts[key := spelling(name)] == 1}


def _sentrix_names(sheet: Sheet) -> dict[str, str]:
    """What minfi and sesame call the samples of an Illumina sheet: the slide and the position on it."""
    names = list(sheet.columns)
    slide, position = (
        find(names, ["sentrix_id", "sentrixbarcode_a"]),
        find(names, ["sentrix_position", "sentrixposition_a"]),
    )
    if slide is None or position is None:
        return {}
    joined = [f"{a}_{b}" for a, b in zip(sheet.columns[names[slide]], sheet.columns[names[position]], strict=True)]
    return dict(zip(sheet.samples, joined, strict=True)) if len(set(joined)) == len(joined) else {}


def _near_matches(sheet: Sheet, only_sheet: list[str], only_matrix: list[str]) -> list[str]:
    def unmangled(name: str) -> str:
        """As both read once R or a spreadsheet has been at one of them."""
        return re.sub(r"^x(?=\d)", "", fold(name)).lstrip("0")

    for column, cells in sheet.columns.items():
        if column != "sample" and len(set(cells) & set(only_matrix)) > len(only_sheet) / 2:
            return [f"Column '{column}' of {sheet.name} has the matrix's names. If they are right, name it 'sample'."]
    plain = {unmangled(name): name for name in only_matrix}
    return [
        f"{sheet.where(sample, 'sample')}: did you mean {quoted(near[0])}, as in the matrix?"
        for sample in only_sheet[:MAX_PER_FILE]
        if (near := [plain[key]] if (key := unmangled(sample)) in plain else get_close_matches(sample, only_matrix, 1))
    ]


def match_roles(settings: Settings, sheet: Sheet, baseline: Any, warnings: list[str]) -> Settings:
    """The settings with columns and the baseline spelt as in the normalised sheet."""

    def column(name: str) -> str:
        key = ALIASES.get(fold(name), fold(name))
        alike = [each for each in sheet.columns if fold(each) == key or (key, each) == ("sex", "sex_code")]
        return alike[0] if name not in sheet.columns and len(alike) == 1 else name

    roles: dict[str, Any] = {
        key: (name := getattr(settings, key)) and column(name) for key in ("phenotype", "subject", "interaction")
    }
    roles |= {key: list(map(column, getattr(settings, key))) for key in ("covariates", "batch", "categorical")}
    for name in [roles["phenotype"], roles["interaction"], *roles["covariates"]]:
        if name not in roles["categorical"] + roles["batch"] and _numbers_label(name, sheet):
            roles["categorical"].append(name)
            warnings.append(f"Column '{name}' is fitted as labels, not as a quantity, since its numbers name things.")
    if "sex_code" in sheet.columns:
        warnings.append(
            f"{sheet.name} gives sex as numbers, which could mean either. Write F and M to have it checked."
        )
    if baseline is not None:
        if not roles["phenotype"]:
            raise InputError("--baseline needs --phenotype: the sheet's column that it is a level of.")
        roles["baseline"] = _level(baseline, roles["phenotype"], sheet)
    return settings.model_copy(update=roles)


def _numbers_label(name: str | None, sheet: Sheet) -> bool:
    """Whole numbers under a name such as slide, or so long and so often repeated that they are barcodes."""
    cells = [cell for cell in sheet.columns.get(name or "", []) if cell]
    numbers = {as_number(cell) for cell in cells}
    if len(numbers) < 3 or not all(number is not None and number.is_integer() for number in numbers):
        return False
    barcodes = all(number and number >= 1e9 for number in numbers) and len(numbers) < 0.9 * len(cells)
    return barcodes or bool(
        BATCH.fullmatch(fold(name or "")) and not re.match(r"(age|days|months|years|time)_", fold(name or ""))
    )


def _level(baseline: Any, phenotype: str, sheet: Sheet) -> str:
    levels = set(filter(None, sheet.columns.get(phenotype, [])))
    typed = typed_level(baseline, levels).strip()
    if phenotype == "sex":
        return sex_of(typed) or typed
    same = [level for level in levels if as_number(level) is not None and as_number(level) == as_number(typed)]
    return same[0] if typed not in levels and len(same) == 1 else typed
