"""Users' text as plain text, in fonts that have its letters."""

from functools import cache, lru_cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path
from noto_cjk_sans_jp_regular import FONT_PATH

from partita.plots.style import shortened

_FIRST_FAMILY = "DejaVu Sans"  # comes with Matplotlib
_REPLACEMENT = "\ufffd"


def plain(text: str, size: float, inches: float) -> tuple[str, dict[str, Any]]:
    """The text cut to a width, and the keywords that set it: `$` starts no formula."""
    shown = "".join(letter if _family_of(letter) else _REPLACEMENT for letter in shortened(text, 120))
    families = dict.fromkeys([_FIRST_FAMILY, *filter(None, map(_family_of, shown))])
    keywords = {
        "fontproperties": FontProperties(family=list(families), size=size),
        "parse_math": False,
        "usetex": False,
    }
    cut = shown
    while len(cut) > 6 and (width := width_of(cut, keywords)) > inches:
        cut = shortened(shown, max(min(int(len(cut) * inches / width), len(cut) - 1), 6))
    return cut, keywords


def width_of(text: str, keywords: dict[str, Any]) -> float:
    """In inches."""
    return text_to_path.get_text_width_height_descent(text, keywords["fontproperties"], False)[0] / 72


@lru_cache(maxsize=4096)
def _family_of(letter: str) -> str | None:
    if not letter.isprintable():
        return None
    if ord(letter) in _letters(_FIRST_FAMILY):
        return _FIRST_FAMILY
    return next((family for family in _other_families() if ord(letter) in _letters(family)), None)


@cache
def _letters(family: str) -> frozenset[int]:
    return frozenset(get_font(findfont(FontProperties(family=[family]))).get_charmap())


@cache
def _other_families() -> list[str]:
    """The bundled font for Korean, Japanese and Chinese, then any Noto Sans of the system for other scripts."""
    installed = {font.name for font in fontManager.ttflist if font.name.startswith("Noto Sans") and font.weight == 400}
    fontManager.addfont(str(FONT_PATH))
    return [get_font(str(FONT_PATH)).family_name, *sorted(installed)]
