"""The one way to compile a kernel. Public."""

from collections.abc import Callable
from pathlib import Path
from typing import cast

import numba
from numba.core import caching

from epiloom.support.caches import cache_folder

__all__ = ["cache_folder", "kernel", "summing_kernel"]


class _SpareLocator(caching.UserWideCacheLocator):
    """numba's last resort, without which it raises when neither the installation nor the home can be written."""

    def get_cache_path(self) -> str:
        return str(cache_folder(Path(super().get_cache_path())))


caching.CacheImpl._locator_classes.append(_SpareLocator)  # for other libraries' kernels too, such as umap's


def kernel[F: Callable[..., object]](function: F) -> F:
    """Compile once per installation, and release the GIL so that blocks can run in threads."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel[F: Callable[..., object]](function: F) -> F:
    """A kernel whose sums may be reordered, so that they run in vector registers. NaN keeps its meaning.

    Its last bits depend on the processor, so it does not suit an optimiser, which would carry them into the tables.
    """
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function))
