"""The default method: states named by absolute criteria, in regions that neither overlap nor bridge a gap."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from epiloom import Array, Arrays, Model
from epiloom_methylseg import hmm
from epiloom_methylseg.domains import beyond_chance, dense_domains, open_sea, pooled, raised_bar, sparse_domains
from epiloom_methylseg.model import label
from epiloom_methylseg.naming import plurality_names
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.runs import MIN_RAW_CPGS, Runs, Segmented, after_gaps
from epiloom_methylseg.states import PMD
from epiloom_methylseg.track import HIGHS, LOWS, Track

HOLDING, FIDELITY = 20_000, 0.8  # of the continuous-time HMM: bp in a state, and its chance of emitting its label
# A third of the genome lies in an array's gaps of over 100 kb, and more of its PMDs. So a region's size is judged
# across gaps up to this long, although it is written in pieces.
SPARSE_REACH = 1_000_000
# The 450K has 25 to 70 votes a megabase. In a thin selection of probes no island can be told, and all look lost.
MIN_VOTES_PER_MB = 10
STREAK = 4
DOMAIN, NONE = 4, -1  # beside the codes of the four clusters or states


def find_domains(tracks: Iterable[Track], recipe: Recipe, male: bool) -> tuple[Arrays, float]:
    """The CpGs in domains, by chromosome, and the share of the sample that the candidate PMDs hold.

    Every methylome has a few stretches that pass for a PMD. If they hold under `min_share`, there are no domains.
    """
    searched = _searched(tracks, male)
    if recipe.sparse:
        return _find_sparse(list(searched), recipe)
    domains, inside, total = {}, 0, 0
    for track in searched:
        domains[track.chrom] = dense_domains(track, recipe)
        inside += int(np.count_nonzero(_in_pmd(track, domains[track.chrom], recipe)))
        total += len(track)
    share = inside / total if total else np.nan
    return domains if share >= recipe.min_share else {}, share


def _searched(tracks: Iterable[Track], male: bool) -> Iterator[Track]:
    """An inactive X is partly methylated from end to end, and a female's Y probes read as noise."""
    autosomal = np.zeros(2)  # CpGs in unmethylated islands, and all
    for track in tracks:
        if male and not track.sex:
            autosomal += island_cpgs(track), len(track)
        elif male and track.sex == "X":  # the sheet may be wrong, or he may have two: their islands tell
            male = island_cpgs(track) * autosomal[1] >= 0.4 * autosomal[0] * len(track)
        if male or not track.sex:
            yield track


def _find_sparse(searched: list[Track], recipe: Recipe) -> tuple[Arrays, float]:
    """Tissues differ in how many probes are low without any PMD, so the candidates must also be beyond chance.

    Where the probes are too few to tell, the share is NaN. A `min_share` of 0 keeps every candidate as it is.
    """
    polls = [(track, *open_sea(track, recipe)) for track in searched]

    def domains_at(bar: float) -> Arrays:
        return {track.chrom: sparse_domains(weights, voters, bar) for track, weights, voters in polls}

    candidates = domains_at(recipe.pmd_share)
    inside = sum(weights[_in_pmd(track, candidates[track.chrom], recipe)].sum() for track, weights, _ in polls)
    total = sum(voters.weights.sum() for *_, voters in polls)
    megabases = sum(np.diff(track.pos).clip(max=SPARSE_REACH).sum() for track in searched) / 1e6
    share = float(inside / total) if total > MIN_VOTES_PER_MB * megabases else np.nan
    if not recipe.min_share:
        return candidates, share
    if share >= recipe.min_share and beyond_chance(genome := pooled([each for *_, each in polls]), recipe.pmd_share):
        return domains_at(raised_bar(genome, recipe.pmd_share)), share
    return {}, share


def segment(tracks: Iterable[Track], model: Model, recipe: Recipe, domains: Arrays) -> Iterator[Segmented]:
    for track in tracks:
        labels = label(track, model)
        path = hmm.sticky(labels) if recipe.hmm == "sticky" else hmm.continuous(labels, track.pos, HOLDING, FIDELITY)
        domain = domains.get(track.chrom, np.zeros(len(track), dtype=bool))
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


def _joining(track: Track, recipe: Recipe) -> tuple[Array, int]:
    """Where a region must end when its size is judged, and the longest gap across which two may merge."""
    reach = max(recipe.max_gap, SPARSE_REACH if recipe.sparse else 0)
    return after_gaps(track, reach), min(recipe.merge_gap, reach - 2)


def _in_pmd(track: Track, domain: Array, recipe: Recipe) -> Array:
    """The CpGs of those domains that are large enough, once merged."""
    cuts, merge_gap = _joining(track, recipe)
    pmds = Runs.of(domain, cuts)
    pmds = pmds[pmds.state]
    pmds = pmds.join(pmds.gaps(track) <= merge_gap)
    pmds = pmds[(pmds.lengths(track) >= recipe.min_pmd_length) & (pmds.sizes >= recipe.min_cpgs)]
    return pmds.paint(len(track), False).view(bool)


def _clean(track: Track, path: Array, domain: Array, gaps: Array, recipe: Recipe) -> Runs:
    """PMDs are settled first. One that is too short goes back to the states of its own CpGs."""
    cuts, merge_gap = _joining(track, recipe)
    runs = _named_runs(track, path, _in_pmd(track, domain, recipe), cuts)
    runs = runs[(runs.state == PMD) | (runs.lengths(track) >= recipe.min_length) & (runs.sizes >= recipe.min_cpgs)]
    runs = runs.join((runs.state[1:] == runs.state[:-1]) & (runs.gaps(track) <= merge_gap))

    starts = gaps.copy()
    starts[runs.first] = True
    pieces = Runs.of(runs.paint(len(track), NONE), starts)
    return pieces[(pieces.state != NONE) & (pieces.sizes >= min(2, recipe.min_cpgs))]
