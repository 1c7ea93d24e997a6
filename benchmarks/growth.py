"""How time and memory grow at ten times an array's usual size."""

import re
from collections import Counter
from math import prod

import pandas as pd

from benchmarks import inputs
from benchmarks.whole_runs import TOGETHER, run
from studies.common import markdown, publish

WHOLE = "The whole run"
USUAL = 850_000, 100
LARGER = {"1,000 samples": (850_000, 1000), "5 million CpGs": (5_000_000, 110)}


def seconds(size):
    """By engine or part of the host, as `--verbose` gives them, with the whole run's; and its peak memory."""
    options, log, spent = inputs.array(*size) | TOGETHER, [], Counter()
    whole = run(options | inputs.tables(options, options) | {"verbose": "true"}, log=log)
    for name, took in re.findall(r"^([\w-]+): .* took ([\d.]+) s$", "\n".join(log), re.MULTILINE):
        spent[{"ingest": "Reading and QC", "report": "The report"}.get(name, f"`{name}`")] += float(took)
    return pd.Series({**spent, WHOLE: whole.wall}), whole.gigabytes


def main():
    before, *larger, after = map(seconds, [USUAL, *LARGER.values(), USUAL])
    usual, gigabytes = min(before, after, key=lambda each: each[0][WHOLE])  # a slow one would flatter the growth
    table, peaks = {"Seconds, 100 samples": usual}, [gigabytes]
    for (name, size), (spent, gigabytes) in zip(LARGER.items(), larger, strict=True):
        table[f"Growth, {name} ({prod(size) / prod(USUAL):.2g} times the values)"] = spent / usual
        peaks.append(gigabytes)
    table = pd.DataFrame(table)
    table.loc["Its peak memory in GB"] = peaks
    publish(
        "growth",
        f"""
## Ten times the size

Each column is one run of all these engines together, from a simulated matrix. The usual size is that of the EPIC
array, {USUAL[0]:,} CpGs, by {USUAL[1]} samples. The 5 million CpGs have 110 samples. Growth is a step's time over its
time at the usual size, from the quicker of two such runs, one before and one after the others.

{markdown(table.rename_axis("Step").reset_index())}
""",
    )


if __name__ == "__main__":
    main()
