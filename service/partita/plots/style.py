"""Colours and short forms of numbers and names, shared by the plots and the report."""

import colorsys
import math
import unicodedata

INK, MUTED, RULE = "#1f2430", "#667085", "#d5d9e0"

_FIRST_COLORS = (
    "#3b75c4", "#ef8a2c", "#3aa06a", "#d9495b", "#8a63c7", "#1fb0c0", "#d96fb5", "#9a6b45", "#a3ad2b", "#6b7a8f",
)  # fmt: skip
_GOLDEN_TURN = 0.381966


def cluster_color(cluster: int) -> str:
    if cluster < len(_FIRST_COLORS):
        return _FIRST_COLORS[cluster]
    channels = colorsys.hls_to_rgb(cluster * _GOLDEN_TURN % 1, (0.36, 0.48, 0.6)[cluster % 3], 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def number(value: float, deviation: float = 0.0) -> str:
    """Three digits, or more to show a tenth of the column's `deviation`. No exponent where people write none."""
    size = abs(value)
    finest = math.floor(math.log10(size)) - math.floor(math.log10(deviation)) + 2 if size > 0 < deviation else 0
    digits = min(max(finest, 3), 15)
    if not 999.5 <= size < 1e12:
        return f"{value:z.{digits}g}"
    # Years take no separator.
    return f"{value:{',' if size >= 9999.5 else ''}.{max(digits - len(str(int(size))), 0)}f}"


def percent(share: float) -> str:
    return "<0.1%" if 0.0000001 < share < 0.001 else f"{share:.1%}" if 0.001 <= share < 0.0995 else f"{share:.0%}"


def shortened(text: str, longest: int) -> str:
    """One line. The middle goes, since long names often differ only at their ends."""
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    tail = longest // 3
    return line if len(line) <= longest else f"{line[: longest - tail - 1]}…{line[-tail:]}"
