"""How time and memory grow at ten times an array's usual size."""

from functools import partial

import pandas as pd

from benchmarks import inputs
from benchmarks.whole_runs import best, run
from studies.common import markdown, publish

ENGINES = ["sites", "remedy", "clinical-outlier"]


def main():
    rows = []
    for engine in ENGINES:
        base = best(partial(run, inputs.array(485_000, 110) | {"engines": engine}))
        larger = [run(inputs.array(*size) | {"engines": engine}) for size in [(485_000, 1100), (5_000_000, 110)]]
        rows.append([f"`{engine}`", *(value for each in larger for value in (each.wall / base.wall, each.gigabytes))])
    columns = ["Engine", "Growth, 1,100 samples", "Peak GB", "Growth, 5 million CpGs", "Peak GB"]
    publish(
        "growth",
        f"""
## Ten times the size

Each growth is one run's time over that of 485,000 CpGs by 110 samples.

{markdown(pd.DataFrame(rows, columns=columns))}
""",
    )


if __name__ == "__main__":
    main()
