"""What an operator can set. Each field is a `PARTITA_*` variable and a flag of `partita serve`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import BeforeValidator, ByteSize, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENV_PREFIX = "PARTITA_"


def _split_commas(value: object) -> object:
    return [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
Size = Annotated[ByteSize, Field(gt=0)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on; 0 picks a free one.")
    workers: int = Field(1, ge=1, description="Server processes. They share the store and divide the memory.")
    root_path: str = Field(
        "", pattern=r"^(/[A-Za-z0-9._~-]+)*/?$", description="The path prefix under which a proxy serves the API."
    )

    data_dir: Path = Field(
        default_factory=lambda: user_data_path("partita", appauthor=False),
        description="Where the database, dataset bodies and a generated key are kept. Default: the user's data folder.",
    )
    store: str = Field(
        "sqlite", repr=False, description="`sqlite` (a file in the data folder), `memory`, or a `postgresql://` URL."
    )
    bodies: str | None = Field(
        None, repr=False, description="A folder or fsspec URL for dataset bodies. Default: `bodies` in the data folder."
    )

    api_key: SecretStr | None = Field(None, description="The bearer key that allows everything.")
    read_key: SecretStr | None = Field(None, description="A second key that can only read and predict.")
    no_auth: bool = Field(False, description="Serve without a key on an address other than loopback.")
    allowed_hosts: CommaList = Field(
        (), description="Comma-separated names, besides localhost, that a server without a key answers to."
    )

    threads: int | None = Field(None, ge=1, description="Compute threads in each worker. Default: the CPU quota.")
    memory_limit: Size | None = Field(
        None, description="Memory for all workers together. Default: the container's limit, or the machine's memory."
    )
    max_body_bytes: Size = Field(ByteSize(4 << 30), description="The largest request body, also once decompressed.")
    max_json_bytes: Size = Field(ByteSize(512 << 20), description="The largest JSON body.")
    max_cells: int = Field(1_000_000_000, ge=1, description="The most rows times columns in one table.")
    max_k: int = Field(65_536, ge=1, description="The most clusters in one model.")
    max_queue: int = Field(100, ge=1, description="The most jobs that may wait, and the most requests that may wait.")

    data_roots: CommaList = Field(
        (), description="Comma-separated folders in which callers may name Parquet files to read, and folders to write."
    )
    dask_scheduler: str | None = Field(
        None, description="The Dask scheduler for those files, as `tcp://host:8786`. Default: a local cluster."
    )

    job_slots: int = Field(2, ge=1, description="Jobs that each worker runs at once; one more is kept for small jobs.")
    job_lease_seconds: float = Field(10, ge=1, description="How long a silent worker keeps a job before it is rerun.")
    job_ttl_seconds: float = Field(86_400, gt=0, description="How long finished jobs and idempotency keys are kept.")
    drain_seconds: int = Field(25, ge=0, description="How long work in progress may go on after SIGTERM.")

    log_level: Literal["info", "warning", "error"] = Field(
        "info", description="`info` (one line for each request), `warning` or `error`."
    )

    @field_validator("root_path")
    @classmethod
    def _without_final_slash(cls, path: str) -> str:
        return path.rstrip("/")

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @field_validator("data_roots")
    @classmethod
    def _local_folders(cls, roots: tuple[str, ...]) -> tuple[str, ...]:
        folders = [root.removeprefix("file://") for root in roots]
        if any("://" in folder for folder in folders):
            raise ValueError("a data root is a folder; mount remote storage as one")
        return tuple(str(Path(folder).expanduser().absolute()) for folder in folders)

    @field_validator("store")
    @classmethod
    def _known_store(cls, store: str) -> str:
        if not re.fullmatch(r"sqlite|memory|postgres(ql)?://(.*@)?(\[.+\]|[^:/?]*)(:\d+)?([/?].*)?", store):
            raise ValueError("use sqlite, memory or a URL like postgresql://user:password@host:5432/database")
        return store

    @field_validator("api_key", "read_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None:
            text = key.get_secret_value()
            if not text or not all("!" <= character <= "~" for character in text):
                raise ValueError("a key is one or more printable ASCII characters, without spaces")
        return key

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.store == "memory" and self.workers > 1:
            raise ValueError("workers cannot share the memory store; use one worker or another store")
        if self.no_auth and (self.api_key or self.read_key):
            raise ValueError("--no-auth contradicts the key that is set; remove one of them")
        if self.read_key and self.read_key == self.api_key:
            raise ValueError("the read key must differ from the API key")
        return self

    @property
    def spool_dir(self) -> Path | None:
        """Where large uploads wait to be read; None for the system's temporary folder, which may be small."""
        return None if self.store == "memory" else self.data_dir / "spool"
