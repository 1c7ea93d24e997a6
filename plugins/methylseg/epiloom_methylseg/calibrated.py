"""The default method: states named by absolute criteria, in regions that neither overlap nor bridge a gap."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from epiloom import Array, Model, Sample
from epiloom_methylseg import hmm
from epiloom_methylseg.domains import in_domain
from epiloom_methylseg.model import label
from epiloom_methylseg.naming import plurality_names
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.runs import MIN_RAW_CPGS, Runs, Segmented, after_gaps
from epiloom_methylseg.states import PMD, SEX_CHROMOSOMES
from epiloom_methylseg.track import HIGHS, LOWS, Track, tracks

HOLDING, FIDELITY = 20_000, 0.8  # of the continuous-time HMM: bp in a state, and its chance of emitting its label
# A third of the genome lies in an array's gaps of over 100 kb, and more of its PMDs. So a region's size is judged
# across gaps up to this long, although it is written in pieces.
SPARSE_REACH = 1_000_000
STREAK = 4
DOMAIN, NONE = 4, -1  # beside the codes of the four clusters or states


def segment(sample: Sample, model: Model, recipe: Recipe, male: bool) -> Iterator[Segmented]:
    autosomal = np.zeros(2)  # CpGs in unmethylated islands, and all
    for track in tracks(sample, recipe):
        if male and track.chrom not in SEX_CHROMOSOMES:
            autosomal += island_cpgs(track), len(track)
        elif male and track.chrom == "chrX":  # the sheet may be wrong, or he may have two: their islands tell
            male = island_cpgs(track) * autosomal[1] >= 0.4 * autosomal[0] * len(track)
        labels = label(track, model)
        path = hmm.sticky(labels) if recipe.hmm == "sticky" else hmm.continuous(labels, track.pos, HOLDING, FIDELITY)
        # An inactive X is partly methylated from end to end, and a female's Y probes read as noise.
        callable_here = male or track.chrom not in SEX_CHROMOSOMES
        domain = in_domain(track, recipe) if callable_here else np.zeros(len(track), dtype=bool)
        gaps = after_gaps(track, recipe.max_gap)
        raw = _named_runs(track, path, domain, gaps)
        yield Segmented(
            track,
            model.arrays["names"][labels] if "names" in model.arrays else labels,
            raw.paint(len(track), NONE),
            raw[raw.sizes >= MIN_RAW_CPGS].regions(track),
            _clean(track, path, domain, gaps, recipe).regions(track),
        )


def island_cpgs(track: Track) -> int:
    """The CpGs that begin a streak of low ones. An inactive X methylates most of its islands."""
    lows = track.totals[:, LOWS]
    return int(np.count_nonzero(lows[STREAK:] - lows[:-STREAK] == STREAK))


def _named_runs(track: Track, path: Array, domain: Array, cuts: Array) -> Runs:
    runs = Runs.of(np.where(domain, np.int8(DOMAIN), path), cuts)
    names = plurality_names(runs.sums(track, LOWS), runs.sums(track, HIGHS), runs.sizes)
    names[runs.state == DOMAIN] = PMD
    return replace(runs, state=names).join((names[1:] == names[:-1]) & ~cuts[runs.first[1:]])


def _clean(track: Track, path: Array, domain: Array, gaps: Array, recipe: Recipe) -> Runs:
    """PMDs are settled first. One that is too short goes back to the states of its own CpGs."""
    reach = max(recipe.max_gap, SPARSE_REACH if recipe.sparse else 0)
    cuts = after_gaps(track, reach)
    merge_gap = min(recipe.merge_gap, reach - 2)

    pmds = Runs.of(domain, cuts)
    pmds = pmds[pmds.state]
    pmds = pmds.join(pmds.gaps(track) <= merge_gap)
    pmds = pmds[(pmds.lengths(track) >= recipe.min_pmd_length) & (pmds.sizes >= recipe.min_cpgs)]

    runs = _named_runs(track, path, pmds.paint(len(track), False).view(bool), cuts)
    runs = runs[(runs.state == PMD) | (runs.lengths(track) >= recipe.min_length) & (runs.sizes >= recipe.min_cpgs)]
    runs = runs.join((runs.state[1:] == runs.state[:-1]) & (runs.gaps(track) <= merge_gap))

    starts = gaps.copy()
    starts[runs.first] = True
    pieces = Runs.of(runs.paint(len(track), NONE), starts)
    return pieces[(pieces.state != NONE) & (pieces.sizes >= min(2, recipe.min_cpgs))]
