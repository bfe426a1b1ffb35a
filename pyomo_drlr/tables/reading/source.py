"""A path to bytes, and bytes to lines of UTF-8."""

from __future__ import annotations

import errno
import io
import itertools
import mmap
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeAlias

import chardet
import numpy as np
from xopen import xopen

from ...support.errors import InputError
from ...support.wording import names
from .options import MAX_BYTES, MAX_LINE_BYTES, MAX_ROWS, ReadOptions, check_size

Data: TypeAlias = bytes | mmap.mmap

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_PIECE = 2**24
_HEAD_LINES = 100_000


def _drain(stream: IO[bytes]) -> bytes:
    buffer = io.BytesIO()
    while piece := stream.read(_PIECE):
        buffer.write(piece)
        _check_bytes(buffer.tell())
    return buffer.getvalue()


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file holds more than the limit of {MAX_BYTES / 1e9:g} GB. Use fewer rows.")


def _unzip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        _check_bytes(sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(members):
            return data
        if len(members) != 1:
            raise InputError(f"The archive must hold one table, but holds: {names(members)}. Unpack it.")
        return archive.read(members[0])


def read_bytes(path: Path) -> Data:
    """The content of a file or pipe, decompressed."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}. Check the path.") from None
    try:
        with file, xopen(file, "rb", threads=0) as stream:
            _check_bytes(size := path.stat().st_size)
            mapped = stream is file and size > _PIECE  # copying a large file takes a fifth of reading it
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else _drain(stream)
        return _unzip(bytes(data)) if data[:4] == b"PK\x03\x04" else data
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from None
        raise InputError(f"The file is damaged or cut off ({error}). Get a fresh copy.") from None


def to_utf8(data: Data, options: ReadOptions) -> tuple[Data, str]:
    """Text as UTF-8 with Unix line ends, and the name of the encoding that it had."""
    found = options.encoding
    # The rest of a file of 7-bit bytes tells no more than its start.
    evidence = data[: 2**16] if np.frombuffer(data, np.uint8).max() < 128 else bytes(data)
    # With a free choice of code pages, the detector takes one Windows-1252 table in four for another.
    choice = (*_UNICODE, options.known.encoding or "cp1252")
    try:
        found = (
            found
            or chardet.detect(
                evidence, max_bytes=len(evidence), include_encodings=choice, no_match_encoding=None
            )["encoding"]
        )
        if found and (options.encoding or found != "ascii"):
            data = str(data, found).removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise InputError(f"The text cannot be decoded ({error}). Pass the right --encoding.") from None
    if found is None:
        raise InputError(
            "The file is not a table in a known format, or its text has an unusual encoding. "
            "Give a CSV, Excel, Parquet, ARFF or LIBSVM file, or pass --encoding."
        )
    if data.find(b"\r") >= 0:
        data = bytes(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    _check_lines(data)
    return data, found


def _check_lines(data: Data) -> None:
    if len(data) > MAX_ROWS:
        codes = np.frombuffer(data, np.uint8)
        pieces = (codes[at : at + 2**18] for at in range(0, len(codes), 2**18))
        check_size(sum(int(np.count_nonzero(piece == ord("\n"))) for piece in pieces), 1)


def lines_of(data: Data, skip: int = 0) -> Iterator[bytes]:
    """The lines after the first ``skip``, with their line ends."""
    start = 0
    for number in itertools.count(1):
        if start == len(data):
            return
        end = data.find(b"\n", start) + 1 or len(data)
        if end - start > MAX_LINE_BYTES:
            raise InputError(f"Line {number} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB.")
        if number > skip:
            yield data[start:end]
        start = end


def first_lines(data: Data, skip: int = 0) -> Iterator[bytes]:
    """The lines near the top that are not blank."""
    return filter(bytes.strip, itertools.islice(lines_of(data, skip), _HEAD_LINES))
