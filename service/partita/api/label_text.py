"""Many labels as JSON. They take few values, so each value is spelt once, which is up to ten times as fast."""

import numpy as np
from numpy.typing import NDArray

from partita.kernels.rows import frozen
from partita.kernels.spelling import WORD_BYTES, spell_labels

_MOST_VALUES = 10_000


def label_text(array: NDArray[np.generic]) -> memoryview | None:
    """The numbers with commas between them; None unless they are labels, from -1 up."""
    if array.dtype != np.int32 or array.ndim != 1 or array.min() < -1 or (highest := int(array.max())) >= _MOST_VALUES:
        return None
    words = np.array([b"%d," % value for value in range(-1, highest + 1)], f"S{WORD_BYTES}")
    lengths = np.strings.str_len(words).astype(np.int64)
    text = np.empty(len(array) * lengths.max() + WORD_BYTES, np.uint8)
    end = spell_labels(frozen(np.ascontiguousarray(array)), words.view("<i8"), lengths, text)
    return text[: end - 1].data
