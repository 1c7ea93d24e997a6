"""Random numbers that depend on a key alone, such as a CpG's position, so that blocks and threads leave no trace."""

from typing import Any

import numpy as np

from epiloom.compiled import kernel

STEP = np.uint64(0x9E3779B97F4A7C15)  # from one state of a SplitMix64 stream to the next


@kernel
def mix(state: Any) -> Any:
    """SplitMix64's 64 random bits for a uint64, or for each of an array of them."""
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


@kernel
def uniform(key: Any) -> Any:
    """A fixed number strictly between 0 and 1 for a uint64, or for each of an array of them."""
    return ((mix(key * STEP) >> np.uint64(24)) + 0.5) / 2.0**40
