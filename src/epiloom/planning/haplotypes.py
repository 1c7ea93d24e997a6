"""The sheet's columns that name a sequenced sample's two haplotype files."""

from epiloom.design import Sheet
from epiloom.planning.addresses import sample_files
from epiloom.readers.headers import find
from epiloom.support.problems import Problems

COLUMNS = {
    "hap1": ["haplotype1", "haplotype_1", "hap1", "hap_1"],
    "hap2": ["haplotype2", "haplotype_2", "hap2", "hap_2"],
}


def haplotype_files(sheet: Sheet, sheet_address: str, in_task: bool, problems: Problems) -> dict[str, dict[str, str]]:
    """By sample, the address of each part. A sample has both or neither."""
    header, files = list(sheet.columns), dict[str, dict[str, str]]()
    for part, names in COLUMNS.items():
        if (at := find(header, names)) is not None:
            given = sheet.keep(
                name for name, cell in zip(sheet.samples, sheet.columns[header[at]], strict=True) if cell
            )
            for sample, address in sample_files(given, sheet_address, in_task, problems, header[at]).items():
                files.setdefault(sample, {})[part] = address
    problems.extend(
        f"{sheet.where(sample, names[0])} has no value. Give both haplotype files, or neither."
        for sample, own in files.items()
        for part, names in COLUMNS.items()
        if part not in own
    )
    return files
