"""The classifier's models as plain arrays, which predict with numpy alone and hold no training sample."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array, Arrays
from epiloom_clinical_outlier.packing import unpack

NEAR_TIE = 0.2  # between the two highest probabilities


@dataclass(frozen=True)
class Network:
    """One hidden layer of rectifiers, or none (`hidden` has no columns) for a logistic regression."""

    hidden: Array
    hidden_bias: Array
    output: Array
    output_bias: Array

    def probabilities(self, x: Array) -> Array:
        if self.hidden.size:
            x = np.maximum(np.einsum("i,ij->j", x, self.hidden) + self.hidden_bias, 0)
        logits = np.einsum("i,ij->j", x, self.output) + self.output_bias
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. A leaf is its own child."""

    roots: Array
    feature: Array
    threshold: Array
    children: Array
    shares: Array

    def probabilities(self, x: Array) -> Array:
        x = x.astype(np.float32)  # as scikit-learn's trees see it
        node = self.roots
        while True:
            below = self.children[node, (x[self.feature[node]] > self.threshold[node]).astype(int)]
            if np.array_equal(below, node):
                return self.shares[node].mean(axis=0, dtype=np.float64)
            node = below


def probabilities(arrays: Arrays, x: Array) -> Array:
    """The weighted ensemble's probability of each class."""
    weights = arrays["ensemble.weights"]
    members = (unpack(f"ensemble.{index}", arrays) for index in range(len(weights)))
    each = [(Forest if "roots" in member else Network)(**member).probabilities(x) for member in members]
    return np.average(each, axis=0, weights=weights)
