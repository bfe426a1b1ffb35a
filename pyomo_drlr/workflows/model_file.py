"""The JSON form of a saved model, and the checks that a file passes before it is believed."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import IO, Any

import numpy as np

from ..core.ball import Ball
from ..core.results import json_number
from ..support.errors import InputError
from ..support.wording import quoted
from ..tables.columns.labels import Label
from ..tables.columns.values import Floats
from ..tables.encoding.mapping import Encoding, Levels
from ..tables.schema import Schema

FORMAT, VERSION = "pyomo-drlr model", 1
MAX_BYTES = 500_000_000
_NONE = type(None)
CERTIFICATE: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("status", "solver", "solver_version"), (str,)),
    **dict.fromkeys(("objective", "tol"), (int, float)),
    **dict.fromkeys(("lower_bound", "gap"), (int, float, _NONE)),
    "rows": (int,),
}


def to_document(model: Mapping[str, Any]) -> dict[str, Any]:
    encoding, source = model["encoding"], asdict(model["schema"])
    coefficients, intercept = encoding.in_file_units(model["coef"], model["intercept"])
    return {
        "format": FORMAT,
        "format_version": VERSION,
        "label": source.pop("label"),
        "settings": {
            **{name: json_number(model[name]) for name in ("radius", "kappa", "norm")},
            "fit_intercept": bool(model["fit_intercept"]),
        },
        "certificate": dict(model["certificate"]),
        "intercept": intercept,
        "coefficients": coefficients,
        "encoded": {"intercept": model["intercept"], "coef": model["coef"].tolist()},
        "encoding": {
            "columns": encoding.columns,
            "levels": {name: asdict(levels) for name, levels in encoding.levels.items()},
            **{name: getattr(encoding, name).tolist() for name in ("fill", "center", "scale")},
            "sparse": encoding.sparse,
        },
        "source": source,
    }


class _Damaged(ValueError):
    pass


def _get(part: dict[str, Any], key: str, *kinds: type) -> Any:
    if key not in part or type(part[key]) not in kinds:
        raise _Damaged(f"{quoted(key)} is missing or of the wrong type")
    return part[key]


def _list(part: dict[str, Any], key: str, *kinds: type) -> tuple[Any, ...]:
    items = tuple(_get(part, key, list))
    if not set(map(type, items)) <= set(kinds):
        raise _Damaged(f"{quoted(key)} holds a value of the wrong type")
    return items


def _floats(part: dict[str, Any], key: str, size: int) -> Floats:
    values = np.array(_list(part, key, int, float), dtype=np.float64)
    if len(values) != size or not np.isfinite(values).all():
        raise _Damaged(f"{quoted(key)} must hold {size:,} finite numbers")
    return values


def _encoding(part: dict[str, Any]) -> Encoding:
    columns, described = _list(part, "columns", str), _get(part, "levels", dict)
    levels = {
        name: Levels(_list(of, "kept", str), _list(of, "pooled", str), _get(of, "missing", bool))
        for name, of in ((name, _get(described, name, dict)) for name in described)
    }
    if not 0 < len(columns) == len({*columns, *levels}) or not all(of.groups for of in levels.values()):
        raise _Damaged("its columns and their levels do not agree")
    size = len(columns) + sum(len(of.features) - 1 for of in levels.values())
    fill, center, scale = (_floats(part, key, size) for key in ("fill", "center", "scale"))
    if scale.min() <= 0:
        raise _Damaged("a scale is not positive")
    return Encoding(columns, levels, fill, center, scale, _get(part, "sparse", bool))


def _schema(about: dict[str, Any], source: dict[str, Any], encoding: Encoding) -> Schema:
    column, negative, positive = (_get(about, key, str) for key in ("column", "negative", "positive"))
    label = Label(column, negative, positive, _get(about, "rest", bool))
    schema = Schema(
        label,
        _list(source, "columns", str),
        _get(source, "header", bool),
        missing=_list(source, "missing", str),
        first_index=_get(source, "first_index", int, _NONE),
        **{key: _get(source, key, str, _NONE) for key in ("separator", "decimal", "encoding")},
    )
    if label.negative == label.positive:
        raise _Damaged("its two classes are the same")
    described = schema.first_index is not None or {label.column, *encoding.columns} <= set(schema.columns)
    if not described or schema.first_index not in (None, 0, 1) or schema.decimal not in (None, ".", ","):
        raise _Damaged("'source' does not describe its columns")
    return schema


def _certificate(part: dict[str, Any]) -> dict[str, Any]:
    found = {key: _get(part, key, *kinds) for key, kinds in CERTIFICATE.items()}
    if not all(math.isfinite(value) for value in found.values() if isinstance(value, int | float)):
        raise _Damaged("its certificate holds a number that is not finite")
    return found


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    settings, encoded = _get(document, "settings", dict), _get(document, "encoded", dict)
    encoding = _encoding(_get(document, "encoding", dict))
    coef, intercept = (
        _floats(encoded, "coef", len(encoding.scale)),
        float(_get(encoded, "intercept", int, float)),
    )
    # The coefficients are there twice, so a changed digit shows, and an edit is never silently ignored.
    with np.errstate(over="ignore", invalid="ignore"):
        slopes, offset = encoding.in_file_units(coef, intercept)
    written, constant = _get(document, "coefficients", dict), _get(document, "intercept", int, float)
    pairs = [
        (offset, constant),
        *((slope, _get(written, name, int, float)) for name, slope in slopes.items()),
    ]
    if len(written) != len(slopes) or not all(
        math.isfinite(a) and math.isclose(a, b, rel_tol=1e-12) for a, b in pairs
    ):
        raise _Damaged("its coefficients do not agree with their encoded form")
    return {
        "schema": _schema(_get(document, "label", dict), _get(document, "source", dict), encoding),
        "encoding": encoding,
        "coef": coef,
        "intercept": intercept,
        **vars(Ball(*(_get(settings, key, int, float, str) for key in ("radius", "kappa", "norm")))),
        "fit_intercept": _get(settings, "fit_intercept", bool),
        "certificate": _certificate(_get(document, "certificate", dict)),
    }


def from_file(file: IO[bytes]) -> dict[str, Any]:
    """The fields of a ``SavedModel``. An error's message continues the name of the file."""
    remedy = "Write it again with solve --save."
    content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 10**6} MB for a model file.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(
            f"is not a model file, or is damaged or cut off: it is not valid JSON. {remedy}"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("is not a pyomo-drlr model file. Give a file that solve --save wrote.")
    try:
        version = _get(document, "format_version", int)
        if version == VERSION:
            return _fields(document)
        if version < VERSION:
            raise _Damaged(f"there is no format version {version}")
    except (ValueError, OverflowError) as error:
        raise InputError(f"is damaged: {str(error).rstrip('.')}. {remedy}") from None
    raise InputError(
        f"has format version {version}, newer than this release reads ({VERSION}). Upgrade pyomo-drlr."
    )
