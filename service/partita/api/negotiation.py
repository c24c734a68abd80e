"""Choosing an answer's format from the Accept header."""

from functools import lru_cache

from fastapi import Request

from partita import tables
from partita.api.npz import NPZ

JSON = "application/json"
MEDIA_TYPES = {"json": JSON} | tables.MEDIA_TYPES | {"npz": NPZ}
ROW_FORMATS = tuple(MEDIA_TYPES)
LABEL_FORMATS = ("json", "npy")


def wanted_format(request: Request, offered: tuple[str, ...]) -> str:
    """The offered format that the caller likes best; the first one if the caller names none of them."""
    return _best(request.headers.get("accept", "*/*")[:1000], offered)


@lru_cache(maxsize=256)
def _best(accept: str, offered: tuple[str, ...]) -> str:
    qualities: dict[str, float] = {}
    for item in accept.lower().split(","):
        media_range, *parameters = (part.strip() for part in item.split(";"))
        qualities[media_range] = next((_quality(part[2:]) for part in parameters if part.startswith("q=")), 1.0)

    def liking(format: str) -> tuple[float, int]:
        media_type = MEDIA_TYPES[format]
        for vagueness, media_range in enumerate((media_type, media_type.split("/")[0] + "/*", "*/*")):
            if media_range in qualities:
                return qualities[media_range], -vagueness
        return 0.0, 0

    best = max(offered, key=liking)
    return best if liking(best)[0] > 0 else offered[0]


def _quality(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0
