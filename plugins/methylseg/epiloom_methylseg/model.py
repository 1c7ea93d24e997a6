"""The model that labels CpGs: trained once on an equal share of every sample, stored, and applied to any."""

import zlib
from dataclasses import replace
from math import ceil

import numpy as np

from epiloom import Array, Arrays, InputError, Model, Sample
from epiloom.chromosomes import canonical
from epiloom.intervals import chromosome_rows
from epiloom_methylseg import MethylSegOptions
from epiloom_methylseg.clusters import fit_clusters, nearest_cluster, sums_by_label
from epiloom_methylseg.features import chunks, features
from epiloom_methylseg.naming import plurality_names, scored_names
from epiloom_methylseg.recipe import BY_LAYOUT, Recipe, make_recipe
from epiloom_methylseg.rules import rule_labels, search_cutoffs
from epiloom_methylseg.track import Track, read_track, sparseness

VERSION = 1
POOL = 50_000  # training rows in all; the published method takes this many from each autosome
MIN_ROWS = 20
PUBLISHED_SEED = 42
FIXED_BY_MODEL = ("method", "layout", "windows", "low_beta", "high_beta", "assignment")


def pool(sample: Sample, n_samples: int, options: MethylSegOptions, seed: int) -> Arrays:
    """This sample's training rows, under the name of its layout."""
    recipe = make_recipe(options, options.layout or "dense")
    if not options.layout and sparseness(sample, recipe) > 0.5:
        recipe = make_recipe(options, "sparse")
    chromosomes = chromosome_rows(sample.sites)
    numbered = [chrom for chrom in chromosomes if canonical(chrom).removeprefix("chr").isdecimal()]
    autosomes = numbered or list(chromosomes)
    rng, drawn = None, []
    for chrom in autosomes:
        if len(track := read_track(sample, chrom, chromosomes[chrom], recipe)):
            rng = rng or np.random.default_rng(_stream(track, n_samples, recipe, seed))
            share = ceil(POOL / n_samples / (1 if recipe.published else len(autosomes)))
            rows = rng.choice(len(track), share, replace=False) if share < len(track) else np.arange(len(track))
            drawn.append(features(track, recipe.windows, np.sort(rows)))
    if not drawn:
        return {}
    pooled = np.concatenate(drawn)
    return {recipe.layout: pooled, f"{recipe.layout}_samples": np.array([[zlib.crc32(pooled.data), len(pooled)]])}


def _stream(track: Track, n_samples: int, recipe: Recipe, seed: int) -> list[int]:
    """Each sample draws other rows. The seed comes from its data, so renaming it changes nothing."""
    if recipe.published and n_samples == 1:
        return [PUBLISHED_SEED]
    return [PUBLISHED_SEED if recipe.published else seed, zlib.crc32(track.beta[:10_000].data)]


def train(rows: Arrays, options: MethylSegOptions, seed: int) -> Model:
    """Train on the samples of the commoner layout."""
    layout = max(BY_LAYOUT, key=lambda name: len(rows.get(f"{name}_samples", [])))
    recipe = make_recipe(options, layout)
    if len(rows.get(layout, [])) < MIN_ROWS:
        raise InputError(
            f"methylseg has fewer than {MIN_ROWS} CpGs to train on. It leaves out missing values and, in "
            f"sequencing data, CpGs with fewer than {recipe.min_coverage} reads (--methylseg.min_coverage)."
        )
    checksums, sizes = rows[f"{layout}_samples"].T
    pooled = rows[layout][np.argsort(np.repeat(checksums, sizes), kind="stable")]  # whatever the sheet's order
    if options.assignment == "fixed_rules":
        arrays = {"cutoffs": np.array(options.cutoffs[:2] + options.cutoffs[2:] * len(recipe.windows))}
    else:
        arrays = _fit(pooled, recipe, PUBLISHED_SEED if recipe.published else seed)
    meta = {name: getattr(recipe, name) for name in (*FIXED_BY_MODEL, "min_share")}
    return Model(VERSION, meta | {"n_samples": len(sizes), "n_rows": len(pooled)}, arrays)


def _fit(pooled: Array, recipe: Recipe, seed: int) -> Arrays:
    fitted = fit_clusters(pooled, seed)
    clusters = nearest_cluster(pooled, fitted)
    if recipe.assignment == "rules":
        target = scored_names(*sums_by_label(pooled, clusters), recipe.low_beta, recipe.high_beta)[clusters]
        return {"cutoffs": search_cutoffs(pooled, target, len(recipe.windows), seed)}
    if recipe.published:  # which names the clusters anew in each sample
        return fitted
    kinds = np.column_stack([pooled[:, 0] < recipe.low_beta, pooled[:, 0] > recipe.high_beta])
    counts, sizes = sums_by_label(kinds.astype(np.float64), clusters)
    return fitted | {"names": plurality_names(counts[:, 0], counts[:, 1], sizes)}


def reopen(model: Model, options: MethylSegOptions) -> Model:
    if model.version > VERSION:
        raise InputError("The methylseg model was stored by a newer Epiloom. Upgrade to open it.")
    problems = []
    for name in FIXED_BY_MODEL:
        given, stored = getattr(options, name), model.meta[name]
        if given and given != stored:
            typed = ",".join(map(str, stored)) if isinstance(stored, list) else stored
            problems.append(f"The model was trained with --methylseg.{name} {typed}: give that, or train a new one.")
    if problems:
        raise InputError(*problems)
    return model


def recipe_of(model: Model, options: MethylSegOptions) -> Recipe:
    """A model that holds no `min_share` was trained without one, and gives the numbers that it gave then."""
    recipe = make_recipe(options, model.meta["layout"], model.meta["windows"])
    return replace(recipe, min_share=model.meta.get("min_share", 0.0)) if options.min_share is None else recipe


def label(track: Track, model: Model) -> Array:
    """Each CpG's cluster, or its state by the rules."""
    labels = np.empty(len(track), dtype=np.int8)
    for rows, values in chunks(track, model.meta["windows"]):
        if "cutoffs" in model.arrays:
            labels[rows] = rule_labels(values, model.arrays["cutoffs"])
        else:
            labels[rows] = nearest_cluster(values, model.arrays)
    return labels
