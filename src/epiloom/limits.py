"""The largest inputs that are accepted."""

MOST_SAMPLES = 100_000
MOST_CPGS = 100_000_000
MOST_LINE_BYTES = 64 * 2**20
MOST_POSITION = 2**31 - 1
MOST_READS = 2**16 - 1  # at a CpG; beyond it only their ratio is kept
MOST_CELLS = 50_000_000  # of one column of labels in the design: samples times levels
