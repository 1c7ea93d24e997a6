"""The one way to compile a kernel. Public."""

from collections.abc import Callable
from typing import cast

import numba


def kernel[F: Callable[..., object]](function: F) -> F:
    """Compile once per installation, and release the GIL so that blocks can run in threads."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel[F: Callable[..., object]](function: F) -> F:
    """A kernel whose sums may be reordered, so that they run in vector registers. NaN keeps its meaning.

    Its last bits depend on the processor, so it does not suit an optimiser, which would carry them into the tables.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function))
