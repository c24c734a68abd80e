"""From settings to a store."""

from contextlib import suppress
from pathlib import Path

from partita.errors import StorageFull, Unavailable
from partita.resources import Resources
from partita.settings import Settings
from partita.store.cache import Cache
from partita.store.database import Database
from partita.store.shelves import MemoryShelf, open_shelf
from partita.store.space import require_space
from partita.store.store import Store

SQLITE_FILE = "partita.db"


def open_store(settings: Settings) -> Store:
    """Connect, and bring the database to the current format."""
    memory = Resources.of(settings).cache_bytes
    if settings.store == "memory":
        return _memory_store(settings, memory)
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.store == "sqlite":
            _create_private(settings.data_dir / SQLITE_FILE)
        shelf = open_shelf(settings.bodies or str(settings.data_dir / "bodies"))
    except OSError as error:
        reason = f"{error.filename or 'The storage'} cannot be used: {error.strerror or type(error).__name__}"
        detail = f"{reason}. Check PARTITA_DATA_DIR and PARTITA_BODIES."
        raise Unavailable("store_unavailable", detail) from error
    if settings.store == "sqlite":
        database = Database.sqlite(settings.data_dir / SQLITE_FILE)
        # What goes into SQLite lies in its log first, and so takes twice its size for a while.
        return Store(settings, database, shelf, Cache(memory), lambda n: require_space(settings.data_dir, 2 * n))
    return Store(settings, Database.postgres(settings.store), shelf, Cache(memory), lambda nbytes: None)


def _create_private(file: Path) -> None:
    """It will hold rows, in a folder that others may be able to enter. SQLite gives its log the same mode."""
    with suppress(FileExistsError):  # closing a descriptor of an open database would drop this process's locks on it
        file.touch(mode=0o600, exist_ok=False)


def _memory_store(settings: Settings, memory: int) -> Store:
    """Half of the memory holds what is stored, and half caches what is derived from it."""
    database, capacity = Database.sqlite(None), memory // 2

    def require_room(nbytes: int) -> None:
        with database.read() as connection:
            size = connection.exec_driver_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            used = size.scalar_one() + shelf.nbytes
        if used + nbytes > capacity:
            detail = f"The memory store's {capacity >> 20} MiB are full. Delete datasets or models, or store on disk."
            raise StorageFull("storage_full", detail)

    shelf = MemoryShelf(require_room)
    return Store(settings, database, shelf, Cache(memory - capacity), require_room)
