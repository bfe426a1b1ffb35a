"""A path to bytes, and bytes to lines of UTF-8."""

from __future__ import annotations

import errno
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import chardet
from xopen import xopen

from ...support.errors import InputError
from ...support.wording import names, option, quoted
from .options import MAX_LINE_BYTES, ReadOptions, check_bytes, check_size

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# With a free choice, or just cp1250 added, the detector mistakes a third of short cp1252 tables.
_LATIN = ("cp1252", "cp1254")
# Other scripts write whole words in 8-bit bytes. Offered for a lone é or €, the detector often picks one.
_OTHER_SCRIPTS = ("cp1251", "cp1256", "cp932", "cp949", "gb18030")
_WHOLE_WORD = re.compile(rb"[\x81-\xff]{3}")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_HEAD_LINES = 100_000


def _unzip(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        check_bytes(sum(member.file_size for member in archive.infolist()))
        if _WORKBOOK_PARTS.intersection(members):
            return data
        if len(members) != 1:
            raise InputError(f"The archive must hold one table, but holds: {names(members)}. Unpack it.")
        return archive.read(members[0])


def read_bytes(path: Path) -> bytes:
    """The content of a file or pipe, decompressed."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the file: {error.strerror}. Check the path.") from None
    try:
        with file, xopen(file, "rb", threads=0) as stream, io.BytesIO() as buffer:
            check_bytes(path.stat().st_size)
            while buffer.write(stream.read(2**24)):
                check_bytes(buffer.tell())
            data = buffer.getvalue()
        return _unzip(data) if data.startswith(b"PK\x03\x04") else data
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each decompressor has exceptions of its own
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from None
        raise InputError(f"The file is damaged or cut off ({error}). Get a fresh copy.") from None


def to_utf8(data: bytes, options: ReadOptions) -> tuple[bytes, str | None, tuple[str, ...]]:
    """Text as UTF-8 with Unix line ends, the encoding if it was given or is a code page, and notes."""
    plain = data.isascii()
    code_pages = (*_LATIN, *_OTHER_SCRIPTS) if not plain and _WHOLE_WORD.search(data) else _LATIN
    choice = (*_UNICODE, *([options.known.encoding] if options.known.encoding else code_pages))
    size = 2**16 if plain else len(data)  # the rest of a 7-bit file tells no more than its start
    found = options.encoding
    try:
        if not found:
            guess = chardet.detect(data, max_bytes=size, include_encodings=choice, no_match_encoding=None)
            found = guess["encoding"]
        if found and (options.encoding or found != "ascii"):
            data = data.decode(found).removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The text cannot be decoded ({error}). Pass the right {option('encoding')}."
        ) from None
    if found is None:
        raise InputError(
            "The file is not a table in a known format, or its text has an unusual encoding. "
            f"Export it as CSV in UTF-8, or pass {option('encoding')}."
        )
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    check_size(data.count(b"\n"), 1)
    if options.encoding or found.lower() in _UNICODE:
        return data, options.encoding, ()
    line = next((line for line in lines_of(data) if not line.isascii()), b"").decode().strip()
    sample = re.sub(r"^[\0-\x7f]+(?=[\0-\x7f]{20})", "", line)  # from shortly before the first special letter
    note = (
        f"The text is not Unicode, and was read as {found}: {quoted(sample, 60)}. "
        f"If that looks wrong, pass {option('encoding')} with its code page, such as cp1250."
    )
    return data, found, (note,)


def lines_of(data: bytes, skip: int = 0) -> Iterator[bytes]:
    """The lines after the first ``skip``, with their line ends."""
    for number, line in itertools.islice(enumerate(io.BytesIO(data), 1), skip, None):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"Line {number} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB.")
        yield line


def first_lines(data: bytes, skip: int = 0) -> Iterator[bytes]:
    """The lines near the top that are not blank."""
    return filter(bytes.strip, itertools.islice(lines_of(data, skip), _HEAD_LINES))
