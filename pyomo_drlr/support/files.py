"""Writing files so that a failure leaves no partial file and no input is lost."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


def _existing_parent(path: Path) -> Path:
    return next(parent for parent in path.parents if parent.exists())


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
        folder = _existing_parent(whole)
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise InputError(
                f"Cannot write {path}: {folder} is not a writable folder, or the file is read-only."
            )


def _stream(target: Path) -> int | Path | None:
    """The pipe, device or standard stream that the path names, if any. It is written to, not replaced."""
    if not target.exists() or target.is_dir():
        return None
    if not target.is_file():
        return target
    return {"/dev/stdout": 1, "/dev/fd/1": 1, "/dev/stderr": 2, "/dev/fd/2": 2}.get(str(target))


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A temporary folder whose files get the permissions of any new file in ``parent``.

    On Windows, the mode 0o700 of ``tempfile`` sets an owner-only ACL, which files keep when they move out.
    """
    folder = parent / f".pyomo-drlr-{secrets.token_hex(8)}"
    try:
        folder.mkdir(0o777 if os.name == "nt" else 0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _replace(target: Path, written: Path) -> None:
    """Move a file into place, with the mode, group and owner of the file that it replaces."""
    if target.exists():
        old = target.stat()
        if hasattr(os, "chown"):
            for owner in ((-1, old.st_gid), (old.st_uid, -1)):
                with suppress(OSError):  # only a member may set the group, and only root the owner
                    os.chown(written, *owner)
        if written.stat().st_mode != old.st_mode:  # a file system without modes may refuse the call
            shutil.copymode(target, written)
    written.replace(target)


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path of the same name. On success, all files written in its folder move into place.

    Missing folders are made only then, so that a failure leaves none behind.
    """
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
        with _scratch_folder(_existing_parent(target)) as folder:
            yield folder / target.name
            target.parent.mkdir(parents=True, exist_ok=True)
            for written in list(folder.iterdir()):
                _replace(target.parent / written.name, written)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
