"""The places where table bodies can lie: a folder, an fsspec URL, or memory."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from partita.disk import Appender
from partita.errors import Unavailable
from partita.store.space import require_space
from partita.tables import Table, link_table, load_table, save_table


class Shelf(Protocol):
    """`save` returns once the body is durable. `load` raises FileNotFoundError for an unknown name."""

    def save(self, name: str, table: Table) -> None: ...

    def memory_to_load(self, name: str) -> int: ...

    def load(self, name: str) -> Table: ...

    def remove(self, name: str) -> None: ...


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder

    def save(self, name: str, table: Table) -> None:
        path = self._folder / name
        is_linked = link_table(table, path)
        with Appender(path, will_sync=True) as file:
            if not is_linked:
                require_space(self._folder, table.nbytes)
                save_table(table, file)
                file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the file's name must survive a power cut too
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def memory_to_load(self, name: str) -> int:
        return 0  # the file is mapped

    def load(self, name: str) -> Table:
        return load_table(self._folder / name)

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)


class UrlShelf:
    def __init__(self, url: str) -> None:
        import fsspec  # only here, to keep it out of an ordinary start

        try:
            self._files, self._root = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise Unavailable("bodies_unavailable", f"PARTITA_BODIES cannot be used: {error}") from None
        with _as_os_error():
            self._files.makedirs(self._root, exist_ok=True)

    def save(self, name: str, table: Table) -> None:
        with _as_os_error(), self._files.open(f"{self._root}/{name}", "wb") as file:
            save_table(table, file)

    def memory_to_load(self, name: str) -> int:
        with suppress(OSError), _as_os_error():  # `load` reports the failure
            return self._files.size(f"{self._root}/{name}") or 0
        return 0

    def load(self, name: str) -> Table:
        with _as_os_error():
            content = self._files.cat_file(f"{self._root}/{name}")
        return load_table(content)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), _as_os_error():
            self._files.rm_file(f"{self._root}/{name}")


class MemoryShelf:
    def __init__(self, require_room: Callable[[int], None]) -> None:
        self._require_room = require_room
        self._tables: dict[str, Table] = {}

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in list(self._tables.values()))

    def save(self, name: str, table: Table) -> None:
        self._require_room(table.nbytes)
        self._tables[name] = table

    def memory_to_load(self, name: str) -> int:
        return 0

    def load(self, name: str) -> Table:
        try:
            return self._tables[name]
        except KeyError:
            raise FileNotFoundError(name) from None

    def remove(self, name: str) -> None:
        self._tables.pop(name, None)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Each protocol's client raises errors of its own kind when its server is away."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(errno.EIO, type(error).__name__) from error


def open_shelf(location: str) -> Shelf:
    folder = location.removeprefix("file://")
    return UrlShelf(location) if "://" in folder else FolderShelf(Path(folder).expanduser())
