"""The order in which a learner meets its rows."""

import numpy as np
from numpy.typing import NDArray

from nnflow.numerics.jit import inner, kernel


@inner(forceinline=True)
def draw(seed: int, index: int, count: int) -> int:
    """Random number `index` of the stream `seed`, below `count` (SplitMix64; count < 2^32)."""
    x = np.uint64(seed) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x >> np.uint64(32)) * np.uint64(count) >> np.uint64(32))  # type: ignore[return-value]


@kernel(_nrt=False)
def shuffle(order: NDArray[np.int64], seed: int) -> None:
    """Shuffle in place, several times as fast as NumPy does."""
    for i in range(1, len(order)):
        j = draw(seed, i, i + 1)
        order[i], order[j] = order[j], order[i]
