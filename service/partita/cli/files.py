"""A command's input and outputs. Outputs are checked before the work starts, and appear whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from partita.cli.exits import misuse
from partita.cli.text import note, plain
from partita.errors import Invalid

STANDARD = "-"
FORMATS = ("csv", "parquet", "xlsx", "npy")


def read_input(file: str | None, dataset_id: str | None) -> Path | bytes | None:
    """A pipe is read at once, since the rows may be sent twice."""
    if (file is None) == (dataset_id is None):
        raise misuse("Give either a FILE or --dataset-id.")
    if file is None:
        return None
    with nullcontext(sys.stdin.buffer) if file == STANDARD else open(file, "rb") as opened:
        is_regular = file != STANDARD and os.path.isfile(file)
        if content := opened.read(1 if is_regular else -1):
            return Path(file) if is_regular else content
    raise Invalid("no_rows", f"{'Standard input' if file == STANDARD else file} is empty.")


def format_of(out: str | None, file: str | None) -> Any:
    """CSV keeps the dialect of its input, so a TSV file gives a TSV file."""
    if out is None:
        return None
    suffix = Path(out).suffix.lower()
    if out == STANDARD or (suffix == ".tsv" and ".tsv" in Path((file or "").lower()).suffixes):
        return "csv"
    if suffix[1:] not in FORMATS:
        raise misuse(f"The name of --out tells its format, so end it in one of .{', .'.join(FORMATS)}.")
    return suffix[1:]


def check_outputs(file: str | None, as_json: bool, *outputs: str | None) -> None:
    names = [name for name in outputs if name is not None]
    if names.count(STANDARD) + as_json > 1:
        raise misuse("Only one thing can go to standard output.")
    targets = [Path(name).resolve() for name in names if name != STANDARD]
    if len(set(targets)) < len(targets):
        raise misuse("--out and --report name the same file.")
    for target in targets:
        if file and target.exists() and os.path.samestat(target.stat(), os.stat(0 if file == STANDARD else file)):
            raise misuse(f"{target} is the input, which is never overwritten. Choose another name.")
        if fault := _obstacle(target):
            raise OSError(fault, os.strerror(fault), str(target))


def write(name: str, content: bytes) -> None:
    if name == STANDARD:
        if sys.stdout.isatty():
            content = plain(content.decode(errors="replace").replace("\r\n", "\n"), keep="\t\n").encode()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    elif os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device
        Path(name).write_bytes(content)
    else:
        _replace(Path(name).resolve(), content)
        note(f"Wrote {name}")


def _obstacle(target: Path) -> int | None:
    if target.is_dir():
        return errno.EISDIR
    if not target.parent.is_dir():
        return errno.ENOENT
    return None if os.access(target if target.exists() else target.parent, os.W_OK) else errno.EACCES


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".partita-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        draft.unlink(missing_ok=True)
