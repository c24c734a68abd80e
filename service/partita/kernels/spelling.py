"""Labels as text."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.compiler import kernel
from partita.kernels.pointers import at

WORD_BYTES = 8


@kernel
def spell_labels(
    labels: NDArray[np.int32], words: NDArray[np.int64], lengths: NDArray[np.int64], text: NDArray[np.uint8]
) -> int:
    """Write word `label + 1` for each label, low byte first, and return the length. `text` has a word to spare."""
    end = 0
    for i in range(len(labels)):
        place = at(labels)[i] + 1
        word = at(words)[place]
        for byte in range(WORD_BYTES):  # one store; the next word covers what was too much
            at(text)[end + byte] = word >> (8 * byte)
        end += at(lengths)[place]
    return end
