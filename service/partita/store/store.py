"""Models and datasets: written through to the database, and served from memory."""

import math
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select

from partita.errors import NotFound, TooLarge, Unavailable
from partita.model import Model
from partita.schemas.datasets import DatasetInfo, DatasetSummary
from partita.schemas.models import ModelSummary
from partita.settings import Settings
from partita.store.bodies import Bodies
from partita.store.cache import Cache, ChangeFeed, announce
from partita.store.database import Database
from partita.store.jobs import Claim, JobTable
from partita.store.receipts import IdempotencyKey, Receipt, find_receipt, write_receipt
from partita.store.records import (
    NOW,
    Document,
    NewModel,
    Page,
    has_expired,
    not_found,
    read_page,
    searchable,
    to_moment,
    to_seconds,
    unexpired,
)
from partita.store.schema import attachments, changes, datasets, jobs, models, receipts
from partita.store.shelves import Shelf
from partita.tables import Table

T = TypeVar("T")
Reserve = Callable[[int], None]

NAME_BYTES = 256
MAX_MODEL_BYTES = 500_000_000  # the most that both databases can hand back in one value

_MODEL = select(models.c.document).where(models.c.id == bindparam("reference"), unexpired(models))
_ADD_MODEL, _ADD_ATTACHMENTS = insert(models), insert(attachments)
_NEWEST_OF_NAME = (
    select(models.c.id)
    .where(models.c.name == bindparam("reference"), unexpired(models))
    .order_by(models.c.seq.desc())
    .limit(1)
)


class Superseded(Exception):
    """The name no longer means the model that the new one was made from; nothing was stored."""


class Store:
    """Thread-safe. Every method but `cached_model` may block, and raises `Unavailable` if the database is down."""

    def __init__(
        self, settings: Settings, database: Database, shelf: Shelf, cache: Cache, require_room: Callable[[int], None]
    ) -> None:
        self._settings, self._database, self._require_room = settings, database, require_room
        self._shelf, self._bodies = shelf, Bodies(database, shelf, require_room)
        self._feed = ChangeFeed(database, cache)
        self.cache = cache
        self.jobs = JobTable(database, self._bodies, settings)

    def put_model(self, model: Model, attached: Mapping[str, bytes], key: IdempotencyKey | None = None) -> None:
        """Raises `Repeated` if a request with the same key got there first."""
        expires_at = min(time.time() + self._settings.job_ttl_seconds, to_seconds(model.expires_at) or math.inf)
        receipt = Receipt(model_id=model.id)
        self._write_model(NewModel(model, attached), lambda writing: write_receipt(writing, key, receipt, expires_at))

    def put_successor(self, model: Model, attached: Mapping[str, bytes]) -> None:
        """Take the name over from the model's parent. Raises `Superseded` if the parent has lost it meanwhile."""

        def require_parent(connection: Connection) -> None:
            earlier = _NEWEST_OF_NAME.where(models.c.id != model.id)
            if connection.scalar(earlier, {"reference": model.name}) != model.parent_id:
                self.cache.forget([str(model.name)])  # another worker's news may still be on its way
                raise Superseded

        self._write_model(NewModel(model, attached), require_parent)

    def finish_job(self, claim: Claim, made: NewModel | None, result: Document | None) -> None:
        """Store a job's model and its success together. Raises `Canceled`, storing nothing, if the claim is lost."""
        if made:
            self._write_model(made, lambda connection: self.jobs.succeed(connection, claim, made.model.id, result))
            return
        with self._database.write() as connection:
            self.jobs.succeed(connection, claim, None, result)

    def recall(self, key: IdempotencyKey) -> Receipt | None:
        """What an earlier request with this key made. Raises `Conflict` if that was another request."""
        with self._database.read() as connection:
            return find_receipt(connection, key)

    def cached_model(self, reference: str) -> Model | None:
        """The model with this ID or name if it is in memory. Never blocks."""
        model = self.cache.get(reference, "model") or self.cache.get(self.cache.get(reference, "newest"), "model")
        return None if model is None or has_expired(model.expires_at) else model

    def get_model(self, reference: str) -> Model:
        """The model with this ID, or the newest with this name."""
        if model := self.cached_model(reference):
            return model
        generation, parameters = self.cache.generation, {"reference": searchable(reference)}
        with self._database.read() as connection:
            document = connection.scalar(_MODEL, parameters)
            if document is None and (newest := connection.scalar(_NEWEST_OF_NAME, parameters)):
                self.cache.put(reference, "newest", newest, NAME_BYTES, generation)
                if model := self.cached_model(newest):
                    return model
                document = connection.scalar(_MODEL, {"reference": newest})
        if document is None:
            raise not_found("model", reference)
        model = Model.from_json(document)
        self.cache.put(model.id, "model", model, model.nbytes, generation)
        return model

    def get_attachment(self, model_id: str, name: str) -> bytes | None:
        query = select(attachments.c.content).where(attachments.c.model_id == model_id, attachments.c.name == name)
        with self._database.read() as connection:
            return connection.scalar(query)

    def list_models(self, limit: int, cursor: str | None = None, name: str | None = None) -> Page[ModelSummary]:
        query = select(models.c.summary)
        if name is not None:
            query = query.where(models.c.name == searchable(name))
        with self._database.read() as connection:
            return read_page(
                connection, models, query, limit, cursor, lambda row: ModelSummary.model_validate_json(row[0])
            )

    def delete_model(self, model_id: str) -> None:
        if not self._delete_models((models.c.id == searchable(model_id)) & unexpired(models)):
            raise not_found("model", model_id)

    def put_dataset(self, record: Callable[[], DatasetInfo], table: Table) -> DatasetInfo:
        """`record` is called once the body is on disk, so the table can be described meanwhile."""
        generation = self.cache.generation
        with self._bodies.saved(table) as body:
            dataset = record()
            row = {
                "id": dataset.id,
                "expires_at": to_seconds(dataset.expires_at),
                "summary": dataset.model_dump_json(include=set(DatasetSummary.model_fields)).encode(),
                "document": dataset.model_dump_json().encode(),
            }
            with self._bodies.recording(body) as connection:
                connection.execute(insert(datasets), {**row, "body": body})
        self.cache.put(dataset.id, "table", (table, dataset.expires_at), table.nbytes, generation)
        return dataset

    def get_dataset(self, dataset_id: str) -> DatasetInfo:
        return DatasetInfo.model_validate_json(self._dataset_row(dataset_id).document)

    def get_table(self, dataset_id: str, reserve: Reserve | None = None) -> Table:
        """`reserve` is told beforehand what memory the loading takes."""
        table, expires_at = self.cache.get(dataset_id, "table") or (None, None)
        if table is None or has_expired(expires_at):
            generation, row = self.cache.generation, self._dataset_row(dataset_id)
            try:
                table = self._load_body(row.body, reserve)
            except Unavailable:
                self._dataset_row(dataset_id)  # raises if the dataset was deleted meanwhile
                raise
            self.cache.put(dataset_id, "table", (table, to_moment(row.expires_at)), table.nbytes, generation)
        return table

    def job_rows(self, claim: Claim, reserve: Reserve | None = None) -> Table | None:
        return self._load_body(claim.body, reserve) if claim.body else None

    def list_datasets(self, limit: int, cursor: str | None = None) -> Page[DatasetSummary]:
        query = select(datasets.c.summary)
        with self._database.read() as connection:
            return read_page(
                connection, datasets, query, limit, cursor, lambda row: DatasetSummary.model_validate_json(row[0])
            )

    def delete_dataset(self, dataset_id: str) -> None:
        if not self._delete_datasets((datasets.c.id == searchable(dataset_id)) & unexpired(datasets)):
            raise not_found("dataset", dataset_id)
        self._bodies.remove_loose()

    def derived(self, owner_id: str, key: Hashable, build: Callable[[], T], size_of: Callable[[T], int]) -> T:
        """What `build` makes from a model or dataset, kept while there is room and the owner exists."""
        value = self.cache.get(owner_id, ("derived", key))
        if value is None:
            generation, value = self.cache.generation, build()
            self.cache.put(owner_id, ("derived", key), value, size_of(value), generation)
        return value

    def catch_up(self) -> None:
        """Forget what any worker has deleted, and follow the names in use, so that they outlast an outage."""
        if changed := self._feed.catch_up():
            for name in changed & {model.name for model in self.cache.values("model")}:
                with suppress(NotFound):
                    self.get_model(name)

    def sweep(self) -> None:
        """Free what has expired. It is already invisible."""
        self._delete_models(models.c.expires_at <= NOW)
        self._delete_datasets(datasets.c.expires_at <= NOW)
        with self._database.write() as connection:
            for table in (receipts, jobs, changes):
                connection.execute(delete(table).where(table.c.expires_at <= NOW))
        self._bodies.remove_loose()
        self._database.checkpoint()

    def close(self) -> None:
        self._database.close()

    def _load_body(self, body: str, reserve: Reserve | None) -> Table:
        if reserve:
            reserve(self._shelf.memory_to_load(body))
        return self._bodies.load(body)

    def _write_model(self, made: NewModel, in_same_transaction: Callable[[Connection], None]) -> None:
        model, generation = made.model, self.cache.generation
        document, summary = model.to_json(), model.summary().model_dump_json().encode()
        row = {"id": model.id, "name": model.name, "expires_at": to_seconds(model.expires_at), "summary": summary}
        parts = [{"model_id": model.id, "name": name, "content": part} for name, part in made.attachments.items()]
        nbytes = len(document) + sum(map(len, made.attachments.values()))
        if nbytes > MAX_MODEL_BYTES:
            detail = f"With its labels, a stored model may take {MAX_MODEL_BYTES:,} bytes. Lower k, or use /v1/cluster."
            raise TooLarge("model_too_large", detail)
        self._require_room(nbytes)
        with self._database.write() as connection:
            connection.execute(_ADD_MODEL, {**row, "document": document})
            if parts:
                connection.execute(_ADD_ATTACHMENTS, parts)
            if model.name:
                announce(connection, [model.name])
            in_same_transaction(connection)
        self.cache.put(model.id, "model", model, model.nbytes, generation)
        if model.name:
            self.cache.forget([model.name])

    def _delete_models(self, which: ColumnElement[bool]) -> bool:
        with self._database.write() as connection:
            rows = connection.execute(delete(models).where(which).returning(models.c.id, models.c.name)).all()
            subjects = {subject for row in rows for subject in row if subject}
            announce(connection, subjects)
        self.cache.forget(subjects)
        return bool(rows)

    def _delete_datasets(self, which: ColumnElement[bool]) -> bool:
        with self._database.write() as connection:
            rows = connection.execute(delete(datasets).where(which).returning(datasets.c.id, datasets.c.body)).all()
            self._bodies.release(connection, (row.body for row in rows))
            announce(connection, (row.id for row in rows))
        self.cache.forget(row.id for row in rows)
        return bool(rows)

    def _dataset_row(self, dataset_id: str) -> Row:
        query = select(datasets).where(datasets.c.id == searchable(dataset_id), unexpired(datasets))
        with self._database.read() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise not_found("dataset", dataset_id)
        return row
