"""The largest inputs that are accepted."""

MAX_SAMPLES = 100_000
MAX_CPGS = 100_000_000
MAX_LINE_BYTES = 64 * 2**20
MAX_POSITION = 2**31 - 1
MAX_READS = 2**16 - 1  # at a CpG; beyond it only their ratio is kept
MAX_CELLS = 50_000_000  # of one column of labels in the design: samples times levels
MAX_SHEET_COLUMNS = 200  # that are kept; those that options name come first
# A compressed file may unpack to this many times its size, plus the allowance.
MAX_EXPANSION, EXPANSION_ALLOWANCE = 100, 32 * 2**20
MAX_WORKBOOK_BYTES = 2**30  # unpacked
MAX_WORKBOOK_CELLS = 30_000_000  # up to the last one that is filled
