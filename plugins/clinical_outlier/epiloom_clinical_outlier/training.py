"""Training the classifier. The only module that needs scikit-learn and umap-learn."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
lazy from umap import UMAP

from epiloom import Array, Arrays, InputError
from epiloom_clinical_outlier.calls import measure_person
from epiloom_clinical_outlier.ensemble import Forest, Network
from epiloom_clinical_outlier.features import Features
from epiloom_clinical_outlier.options import ScreenOptions
from epiloom_clinical_outlier.packing import pack, unpack
from epiloom_clinical_outlier.reference import Reference
from epiloom_clinical_outlier.scores import Person

DIMENSIONS = 50
MIN_TO_EMBED = 10  # deviating probes
CORRELATION = 0.9
FOLDS = 5
PICKS = 25
CHUNK = 10_000  # probes widened to double precision at a time


def train_classifier(
    reference: Reference, rows: Arrays, people: list[Person], labels: Array, options: ScreenOptions, seed: int
) -> tuple[Arrays, dict[str, Any]]:
    """The classifier's arrays, and what there is to say of it."""
    classes, y, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if sizes.min() < FOLDS or len(classes) < 2:
        counts = ", ".join(f"{size} of '{name}'" for name, size in zip(classes, sizes, strict=True))
        raise InputError(
            f"Too few training samples passed their checks ({counts}): the classifier needs {FOLDS} in each of two "
            "or more classes. Run without labels to see each sample's checks."
        )
    features, x = _features(reference, unpack("training", rows), people, seed)
    models = candidates(seed)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        predicted = np.array(
            [cross_val_predict(each, x, y, cv=folds, method="predict_proba") for each in models.values()]
        )
        weights = choose_weights(predicted, y)
        used = [as_arrays(model.fit(x, y)) for model, weight in zip(models.values(), weights, strict=True) if weight]
    arrays = pack("features", features) | {"ensemble.weights": weights[weights > 0]}
    for index, model in enumerate(used):
        arrays |= pack(f"ensemble.{index}", model)
    accuracy = (np.concatenate([predicted, np.tensordot(weights, predicted, 1)[None]]).argmax(axis=2) == y).mean(axis=1)
    return arrays, {
        "classes": classes.tolist(),
        "sizes": sizes.tolist(),
        "models": [*models, "weighted ensemble"],
        "weights": [*weights.tolist(), 1.0],
        "out_of_fold_accuracy": accuracy.tolist(),
    }


def candidates(seed: int) -> dict[str, Any]:
    return {
        "logistic regression": LogisticRegression(alpha=1 / 0.3, max_iter=500),
        "neural network": MLPClassifier((32,), solver="lbfgs", alpha=1.0, max_iter=150, random_state=seed),
        "random forest": RandomForestClassifier(100, max_features=0.3, random_state=seed),
        "extra trees": ExtraTreesClassifier(100, max_features=0.3, random_state=seed),
    }


def choose_weights(predicted: Array, y: Array) -> Array:
    """Greedy selection with replacement (Caruana et al. 2004), by the log loss of out-of-fold predictions."""
    right = predicted[:, np.arange(len(y)), y]
    picks = np.zeros(len(predicted))
    for _ in range(PICKS):
        picks[np.log(picks @ right + right + 1e-6).sum(axis=1).argmax()] += 1
    return picks / PICKS


def as_arrays(model: Any) -> Network | Forest:
    if hasattr(model, "estimators_"):
        trees = [each.tree_ for each in model.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])
        children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        start = np.repeat(roots[:-1], np.diff(roots))[:, None]
        return Forest(
            roots[:-1],
            np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            np.where(children < 0, np.arange(roots[-1])[:, None], children + start),
            np.concatenate([tree.value[:, 0] for tree in trees]),
        )
    if hasattr(model, "coefs_"):
        (hidden, output), (hidden_bias, bias) = model.coefs_, model.intercepts_
    else:
        hidden, hidden_bias, output, bias = np.empty((0, 0)), np.empty(0), model.coef_.T, model.intercept_
    if len(bias) == 1:  # two classes have one logit, the second's against the first
        output, bias = np.pad(output, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
    return Network(hidden, hidden_bias, output, bias)


def uncorrelated(x: Array) -> Array:
    """The columns left when, of each pair that correlates above 0.9, the one more like all the others is dropped."""
    varying = np.flatnonzero(x.std(axis=0) > 1e-9)
    size = np.abs(np.atleast_2d(np.corrcoef(x[:, varying].T))) if len(varying) else np.empty((0, 0))
    kept = np.ones(len(varying), dtype=bool)
    for column in np.argsort(-size.sum(axis=0), kind="stable"):
        kept[column] = False
        kept[column] = not (size[column, kept] > CORRELATION).any()
    return varying[kept]


def embed(z: Array, seed: int) -> tuple[Array, Array, Array]:
    """UMAP of the samples (columns of z), as a ridge regression: its weights, its offset and its leave-one-out values.

    UMAP's own transform keeps the training samples, and places a new one differently in each batch. The classifier
    trains on the leave-one-out values, which are as noisy as a new sample's will be.
    """
    n = z.shape[1]
    if len(z) < MIN_TO_EMBED:
        return np.empty((len(z), 0), np.float32), np.empty(0), np.empty((n, 0))
    mean = z.mean(axis=1, dtype=np.float64)
    chunks = [slice(first, first + CHUNK) for first in range(0, len(z), CHUNK)]
    gram = sum((centred := z[rows] - mean[rows, None]).T @ centred for rows in chunks)
    spread, axes = np.linalg.eigh(gram)
    spread = np.maximum(spread, 0)
    # The principal components keep every distance, in far fewer columns than there are probes.
    embedding = umap_embedding((axes * np.sqrt(spread))[:, ::-1], seed)
    centre = embedding.mean(axis=0)
    ridge = 0.1 * spread.mean()
    hat = (axes * (spread / (spread + ridge))) @ axes.T + 1 / n
    held_out = embedding - (embedding - hat @ embedding) / (1 - np.diag(hat))[:, None]
    dual = (axes / (spread + ridge)) @ axes.T @ (embedding - centre)
    weights = np.concatenate([((z[rows] - mean[rows, None]) @ dual).astype(np.float32) for rows in chunks])
    return weights, centre - mean @ weights, held_out


def umap_embedding(components: Array, seed: int) -> Array:
    n = len(components)
    # With nearly as many dimensions as samples, the stored regression could be solved for the samples' z-scores.
    dimensions = min(DIMENSIONS, n // 4)
    reducer = UMAP(min(15, n - 1), dimensions, init="random", random_state=seed, n_jobs=1, compatibility_layout=True)
    return reducer.fit_transform(components).astype(np.float64)


def _features(reference: Reference, rows: Arrays, people: list[Person], seed: int) -> tuple[Features, Array]:
    weights, offset, embedding = embed(rows["global_z"], seed)
    by_person = zip(rows["panel_beta"].T, people, strict=True)
    locus_z = np.array([measure_person(reference, rows["panel_key"], beta, person).z for beta, person in by_person])
    x = np.nan_to_num(np.column_stack([rows["panel_z"].T, embedding]))
    chosen = uncorrelated(x)
    # The filter leaves one noisy probe of a locus whose probes move together, so the default adds the locus's z.
    loci = np.flatnonzero((np.nan_to_num(locus_z).std(axis=0) > 0) & (not reference.published))
    chosen = np.concatenate([chosen, x.shape[1] + np.arange(len(loci))])
    if not len(chosen):
        raise InputError("The classifier has nothing to learn from: no probe is on the panel, and too few deviate.")
    x = np.column_stack([x, np.nan_to_num(locus_z[:, loci])])[:, chosen]
    centre, scale = x.mean(axis=0), x.std(axis=0)
    features = Features(rows["panel_key"], loci, rows["global_key"], weights, offset, chosen, centre, scale)
    return features, (x - centre) / scale
