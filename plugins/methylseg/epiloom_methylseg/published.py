"""MethylSeg 1.0.0's naming, smoothing and cleaning."""

from collections.abc import Iterable, Iterator

import numpy as np

from epiloom import Array, Arrays, Model, Sample
from epiloom_methylseg import hmm
from epiloom_methylseg.clusters import sums_by_label
from epiloom_methylseg.features import chunks
from epiloom_methylseg.model import label
from epiloom_methylseg.naming import scored_names
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.runs import MIN_RAW_CPGS, Runs, Segmented, concatenate
from epiloom_methylseg.states import INTERMEDIATE, PMD
from epiloom_methylseg.track import BETA, Track, tracks

SHORT_CONTINUOUS_RUN = 5_000  # bp; the continuous-time route drops runs up to this long


def segment(sample: Sample, model: Model, recipe: Recipe) -> Iterator[Segmented]:
    """Names depend on the whole genome, so it is read several times, and only the labels are held in between."""
    by_rules = "cutoffs" in model.arrays
    bounds = model.arrays["cutoffs"][:2] if by_rules else (recipe.low_beta, recipe.high_beta)

    def renamed(groups: Arrays, among: Iterable[Track]) -> Arrays:
        parts = [
            sums_by_label(values, groups[track.chrom][rows])
            for track in among
            for rows, values in chunks(track, recipe.windows)
        ]
        sums, sizes = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
        names = scored_names(sums, sizes, *bounds)
        return {chrom: names[group] for chrom, group in groups.items()}

    labels = {track.chrom: label(track, model) for track in tracks(sample, recipe)}
    if not labels:
        return
    if not by_rules:
        labels = renamed(labels, tracks(sample, recipe))
    if recipe.hmm == "sticky":
        present = np.unique(np.concatenate([np.unique(each) for each in labels.values()]))
        paths = renamed({chrom: _smooth(each, present) for chrom, each in labels.items()}, tracks(sample, recipe))
    for track in tracks(sample, recipe):
        chrom = track.chrom
        if recipe.hmm == "sticky":
            states = paths[chrom]
        else:
            states = renamed({chrom: _smooth(labels[chrom], np.unique(labels[chrom]), track.pos)}, [track])[chrom]
        raw = Runs.of(states)
        raw = raw[raw.sizes >= MIN_RAW_CPGS]
        if recipe.hmm == "continuous":
            raw = raw[raw.lengths(track) > SHORT_CONTINUOUS_RUN]
        yield Segmented(track, labels[chrom], states, raw.regions(track), clean(track, raw, recipe))


def _smooth(labels: Array, present: Array, pos: Array | None = None) -> Array:
    """An HMM with a state for each label present: continuous in time if positions are given."""
    codes = present.searchsorted(labels).astype(np.int8)
    if len(present) == 1:
        return codes
    k = len(present)
    return (hmm.published_sticky(codes, k) if pos is None else hmm.published_continuous(codes, pos, k)).astype(np.int8)


def clean(track: Track, raw: Runs, recipe: Recipe) -> Arrays:
    """Each state merges on its own, across whatever lies between, so the states overlap."""
    parts = []
    for state in range(4):
        pieces = raw[_members(track, raw, state, recipe)]
        joined = pieces.join(pieces.gaps(track) <= recipe.merge_gap)
        opens = pieces.first.searchsorted(joined.first)
        sizes, sums = np.add.reduceat(pieces.sizes, opens), np.add.reduceat(pieces.sums(track, BETA), opens)
        regions = joined.regions(track) | {"state": np.full(len(joined), state), "n_cpgs": sizes, "beta": sums / sizes}
        shortest = recipe.min_pmd_length if state == PMD else recipe.min_length
        keep = (joined.lengths(track) >= shortest) & (sizes >= recipe.min_cpgs)
        parts.append({name: values[keep] for name, values in regions.items()})
    regions = concatenate(parts)
    order = np.lexsort((regions["end"], regions["start"]))
    return {name: values[order] for name, values in regions.items()}


def _members(track: Track, raw: Runs, state: int, recipe: Recipe) -> Array:
    """The runs of this state, and the chains of Intermediate runs that touch them."""
    own = raw.state == state
    if not recipe.absorb_intermediate or not own.any():
        return own
    eligible = own | (raw.state == INTERMEDIATE)
    linked = eligible[1:] & eligible[:-1] & (raw.gaps(track) <= recipe.merge_gap)
    chain = np.cumsum(np.append(True, ~linked))
    return np.isin(chain, chain[own])
