"""Colours and short forms of numbers and names, shared by the plots and the report."""

import colorsys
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


def number(value: float) -> str:
    """About three digits, without an exponent where people would not write one."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def percent(share: float) -> str:
    return "<0.1%" if 0.0000001 < share < 0.001 else f"{share:.1%}" if 0.001 <= share < 0.0995 else f"{share:.0%}"


def shortened(text: str, longest: int) -> str:
    """One line. The middle goes, since long names often differ only at their ends."""
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    tail = longest // 3
    return line if len(line) <= longest else f"{line[: longest - tail - 1]}…{line[-tail:]}"
