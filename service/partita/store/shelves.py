"""The places where table bodies can lie: a folder, an fsspec URL, or memory."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from partita.errors import Unavailable
from partita.store.space import require_space
from partita.tables import Table, load_table, save_table


class Shelf(Protocol):
    """`save` returns once the body is durable. `load` raises FileNotFoundError for an unknown name."""

    def save(self, name: str, table: Table) -> None: ...

    def load(self, name: str) -> Table: ...

    def remove(self, name: str) -> None: ...


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder

    def save(self, name: str, table: Table) -> None:
        require_space(self._folder, table.nbytes)
        with open(self._folder / name, "wb") as file:
            save_table(table, file)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":  # the file's name must survive a power cut too
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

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
        self._files.makedirs(self._root, exist_ok=True)

    def save(self, name: str, table: Table) -> None:
        with self._files.open(f"{self._root}/{name}", "wb") as file:
            save_table(table, file)

    def load(self, name: str) -> Table:
        return load_table(self._files.cat_file(f"{self._root}/{name}"))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm_file(f"{self._root}/{name}")


class MemoryShelf:
    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in list(self._tables.values()))

    def save(self, name: str, table: Table) -> None:
        self._tables[name] = table

    def load(self, name: str) -> Table:
        try:
            return self._tables[name]
        except KeyError:
            raise FileNotFoundError(name) from None

    def remove(self, name: str) -> None:
        self._tables.pop(name, None)


def open_shelf(location: str) -> Shelf:
    folder = location.removeprefix("file://")
    return UrlShelf(location) if "://" in folder else FolderShelf(Path(folder).expanduser())
