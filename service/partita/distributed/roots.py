"""Where on the operator's disks a caller may point. Every path is judged after its links are resolved."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from partita.errors import Conflict, Forbidden, Invalid, TooLarge
from partita.schemas.datasets import ParquetFile

MAX_FILES = 100_000
_SUFFIXES = ("", ".parquet", ".parq", ".pq")
_WILDCARD = re.compile(r"[*?[]")


class Roots:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = [Path(os.path.realpath(folder)) for folder in folders]

    def require_any(self) -> None:
        if not self._folders:
            raise Forbidden(
                "outside_data_roots", "This server uses no files by reference. PARTITA_DATA_ROOTS would allow folders."
            )

    def confine(self, path: Path) -> Path:
        """The real path. The refusal is the same whether or not anything is there."""
        real = Path(os.path.realpath(path))
        if not any(real.is_relative_to(folder) for folder in self._folders):
            raise Forbidden("outside_data_roots", f"{str(path)!r} leads outside the folders of PARTITA_DATA_ROOTS.")
        return real

    def find(self, uri: str) -> list[Path]:
        """The real paths of a file, a folder's Parquet files or a pattern's matches, each once, in natural order."""
        path = self._path_of(uri, "uri")
        found: dict[Path, None] = {}
        try:
            for file in self._matches(path):
                if not str(file).isprintable():
                    raise Invalid("invalid_uri", f"The name of {str(file)!r} is not plain text. Rename it.")
                found[file] = None
                if len(found) > MAX_FILES:
                    raise TooLarge("too_many_files", f"A dataset may have {MAX_FILES:,} files. Join small ones.")
        except OSError as error:
            raise Invalid("invalid_uri", f"{error.filename} cannot be listed: {error.strerror}.") from None
        except RecursionError:
            raise Invalid("invalid_uri", "The folders or the pattern in `uri` are nested too deeply.") from None
        if not found:
            raise Invalid("invalid_uri", f"There is no Parquet file at {path}.")
        return list(found)

    def new_folder(self, uri: str) -> Path:
        """The real path for a folder that is to be made. It is not looked at yet, but its parent is."""
        path = self._path_of(uri, "output_uri")
        parent = self.confine(path.parent)
        if not os.path.isdir(parent):
            raise Invalid("invalid_uri", f"`output_uri` must be new in a folder that exists, and {parent} is none.")
        return parent / path.name

    def _path_of(self, uri: str, option: str) -> Path:
        self.require_any()
        text = unquote(uri.removeprefix("file://")) if uri.startswith("file://") else uri
        if not text.isprintable() or not os.path.isabs(text) or ".." in Path(text).parts:
            raise Invalid(
                "invalid_uri", f"`{option}` must be an absolute path or a file:// URI on the server, without `..`."
            )
        return Path(text)

    def _matches(self, path: Path) -> Iterator[Path]:
        parts = path.parts
        fixed = next((at for at, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
        base = self.confine(Path(*parts[:fixed]))
        if os.path.lexists(path):  # a name may hold brackets
            base, fixed = self.confine(path), len(parts)
        return self._walk(base, parts[fixed:], set())

    def _walk(self, path: Path, pattern: tuple[str, ...], seen: set[tuple[Path, int]]) -> Iterator[Path]:
        if (path, len(pattern)) in seen:  # links can form loops
            return
        seen.add((path, len(pattern)))
        if not path.is_dir():
            yield from [path] if not pattern and path.is_file() else []
            return
        if pattern[:1] == ("**",):
            yield from self._walk(path, pattern[1:], seen)
        for entry in sorted(path.iterdir(), key=_natural):
            rest = _still_to_match(entry, pattern)
            if rest is not None:
                yield from self._walk(self.confine(entry), rest, seen)


def _still_to_match(entry: Path, pattern: tuple[str, ...]) -> tuple[str, ...] | None:
    """None if the entry is passed over, as are the markers and drafts that writers leave beside their files."""
    if entry.name.startswith((".", "_")) and pattern[:1] != (entry.name,):
        return None
    if not pattern:
        return () if entry.suffix.lower() in _SUFFIXES or entry.is_dir() else None
    if pattern[0] == "**":
        return pattern if entry.is_dir() else None
    return pattern[1:] if fnmatchcase(entry.name, pattern[0]) else None


def _natural(path: Path) -> tuple[list[str | int], str]:
    """`part.2` comes before `part.10`."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"([0-9]+)", path.name))], path.name


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """The regular file at a real path. It is checked once open, so a link that has taken a part's place is caught."""
    if os.path.realpath(path) != path:
        raise changed(path, "has become a link")
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise changed(path, f"cannot be opened by the server or a Dask worker ({error.strerror})") from None
    try:
        facts = os.fstat(descriptor)
        if not (stat.S_ISREG(facts.st_mode) and os.path.realpath(path) == path and _is_at(facts, path)):
            raise changed(path, "has been replaced")
        with open(descriptor, "rb", buffering=0, closefd=False) as file:
            yield file
    finally:
        os.close(descriptor)


def _is_at(facts: os.stat_result, path: str) -> bool:
    try:
        return os.path.samestat(facts, os.lstat(path))
    except OSError:
        return False


def require_unchanged(handle: BinaryIO, file: ParquetFile) -> None:
    facts = os.fstat(handle.fileno())
    if (facts.st_size, facts.st_mtime_ns) != (file.size, file.modified_ns):
        raise changed(file.path, "has changed since the dataset was registered")


def changed(path: str, how: str) -> Conflict:
    return Conflict("dataset_changed", f"{path} {how}. Restore it, or register the files again.")
