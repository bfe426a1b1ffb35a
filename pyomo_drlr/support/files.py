"""Writing files so that a failure leaves no partial file and no input is lost."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input or other output."""
    sources = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    seen: set[Path] = set()
    for path in (Path(path) for path in outputs if path is not None):
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"{path} is an input, and would be overwritten. Name another output file.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        whole = path.resolve()
        if clash := [other for other in seen if other.is_relative_to(whole) or whole.is_relative_to(other)]:
            raise InputError(f"{min(whole, *clash)} is named for two outputs. Give each its own path.")
        seen.add(whole)
        folder = next(parent for parent in whole.parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(
                f"Cannot write {path}: {folder} is not a writable folder, or the file is read-only."
            )


def _stream(target: Path) -> int | Path | None:
    """What must be written to and never replaced: a pipe, a device, or the file behind /dev/stdout."""
    if not target.exists() or target.is_dir():
        return None
    if not target.is_file():
        return target
    return {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}.get(str(target))


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path of the same name. On success, all that was written there moves into place."""
    target = Path(path)
    try:
        if (stream := _stream(target)) is not None:
            with tempfile.TemporaryDirectory() as scratch:
                yield Path(scratch, target.name)
                with (
                    Path(scratch, target.name).open("rb") as source,
                    open(stream, "wb", closefd=stream is target) as sink,
                ):
                    shutil.copyfileobj(source, sink)
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".pyomo-drlr-") as scratch:
            yield Path(scratch, target.name)
            for written in Path(scratch).iterdir():
                written.replace(target.parent / written.name)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
