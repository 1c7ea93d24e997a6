"""Error rates and power of the region engines on simulated sequenced pairs."""

from itertools import product

import pandas as pd

from studies.common import markdown, publish
from studies.sequenced_pairs import scores, with_poor_library

DEPTHS, EFFECTS = [(10, 10), (30, 30), (10, 20), (30, 60)], [1.5, 3]
HEADINGS = ["Shift", "Depth", "Engine", "Calls", "FDR", "Power, mean", "Power, variance"]
CPGS, SEEDS = 100_000, range(1, 6)
POOR_CPGS, POOR_SEEDS = 30_000, range(1, 4)


def main():
    engines, variances = [], []
    for effect, depth in product(EFFECTS, DEPTHS):
        found, names = scores(depth, effect, CPGS, SEEDS), [effect, "{}x v {}x".format(*depth)]
        for engine, row in found.iterrows():
            powers = [row[f"{kind} found"] / row[f"{kind} planted"] for kind in ("mean", "variance")]
            engines.append([*names, f"`{engine}`", round(row["calls"]), row["false"] / max(row["calls"], 1), *powers])
        if effect == EFFECTS[0]:
            variances.append(
                [names[1], *found.loc["remedy", ["variance calls", "false variance calls", "null variance p"]]]
            )
    poor = pd.DataFrame({f"{depth}x": with_poor_library(depth, 64, POOR_CPGS, POOR_SEEDS) for depth in (30, 10, 3)}).T
    publish(
        "sequencing",
        f"""
## Sequenced cohorts

Simulated: 12 pairs by {CPGS:,} CpGs, {len(SEEDS)} times for each depth, from Bismark coverage files with `--subject`.
A tenth of the variable stretches differ in the cases, by a shift in M or by three times the SD of about 0.7. A
call is false if it overlaps none of them. `comethdmr` does not test variance.

{markdown(pd.DataFrame(engines, columns=HEADINGS))}

This table averages `remedy`'s variance test over those runs, to show whether unequal depth alone causes calls.

{markdown(pd.DataFrame(variances, columns=["Depth", "Calls", "False calls", "Null p below 0.05"]))}

One poor library: `remedy` and its finder on 32 against 32 unrelated samples at 30x, but for one control. There
are {len(POOR_SEEDS)} simulations of {POOR_CPGS:,} CpGs, in which half of the variable stretches differ and the shift
is 0.75. The rule that leaves such a library out of the variance test was chosen on simulations like these.

{markdown(poor.rename_axis("That library").reset_index())}
""",
    )


if __name__ == "__main__":
    main()
