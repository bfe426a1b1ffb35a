"""The JSON form of a saved model: its schema, and the checks that a file passes on loading.

The format grows without a new version. A new setting is an optional field whose default is today's
behaviour, or a wider type of a field, such as a list for a number. Defaults are not written, and a reader
refuses fields and types that it does not know. So an earlier release opens every model that does not use the
new setting, and never mis-scores one that does. Only ``certificate`` and ``training``, which affect neither
scores nor the ball, may hold unknown fields.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from types import SimpleNamespace
from typing import IO, Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np

from ..core import keywords
from ..core.ball import Ball
from ..core.categories import Category
from ..core.constraints import Constraints
from ..core.decision import Decision
from ..support.errors import InputError
from ..support.wording import json_value
from ..tables.columns.labels import Label
from ..tables.encoding.mapping import Encoding, Levels
from ..tables.encoding.profile import Profile
from ..tables.schema import Schema

FORMAT, VERSION = "pyomo-drlr model", 2
MAX_BYTES = 500_000_000

Finite: TypeAlias = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0, le=sys.float_info.max)]
Share: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1)]
ByClass: TypeAlias = Finite | list[Finite]
Extended: TypeAlias = Finite | Literal["inf", "-inf"]


class _Strict(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A part of the file that affects the scores or the ball."""


class LabelPart(_Strict):
    column: str
    negative: str | None
    positive: str | None
    rest: bool
    classes: list[str] = []
    lookalikes: list[str] = []


class CategoryPart(_Strict):
    columns: Annotated[tuple[int, ...], msgspec.Meta(min_length=1)]
    off: Finite
    on: Finite


class ConstraintPart(_Strict):
    coef: list[Finite]
    lower: Extended
    upper: Extended


class SettingsPart(_Strict):
    radius: Finite
    kappa: Positive | Literal["inf"] | list[list[Extended]]
    norm: Positive | Literal["inf"]
    fit_intercept: bool
    costs: list[Extended | list[Extended]] | None = None
    categories: list[CategoryPart] = []
    bounds: dict[str, tuple[Extended, Extended]] = {}
    constraints: list[ConstraintPart] = []
    threshold: Share | None = None
    error_costs: tuple[Finite, Finite] | None = None


class Certificate(msgspec.Struct):
    status: str
    solver: str
    solver_version: str
    objective: Finite
    tol: Finite
    lower_bound: Finite | None
    gap: Finite | None
    rows: Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class EncodedPart(_Strict):
    intercept: ByClass
    coef: list[ByClass]


class LevelsPart(_Strict):
    kept: tuple[str, ...]
    pooled: tuple[str, ...]
    missing: bool


class EncodingPart(_Strict):
    columns: tuple[str, ...]
    levels: dict[str, LevelsPart]
    fill: list[Finite]
    center: list[Finite]
    scale: list[Positive]
    sparse: bool
    indicators: list[str] = []
    limits: dict[str, tuple[Finite, Finite]] = {}
    binary: list[str] = []


class SourcePart(_Strict):
    columns: tuple[str, ...]
    header: bool
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    missing: tuple[str, ...]
    first_index: Literal[0, 1] | None
    weights: str | None = None


class TrainingPart(msgspec.Struct):
    low: list[Finite]
    high: list[Finite]
    gaps: list[Share]
    quantiles: list[list[Finite]]
    shares: dict[str, list[Share]]


class Document(_Strict):
    format: str
    format_version: int
    label: LabelPart
    settings: SettingsPart
    certificate: Certificate
    intercept: ByClass
    coefficients: dict[str, ByClass]
    encoded: EncodedPart
    encoding: EncodingPart
    source: SourcePart
    training: TrainingPart | None = None


def constraint_fields(limits: Constraints | None, features: Sequence[str]) -> dict[str, Any]:
    """The bounds by feature name, and the linear constraints, as strict JSON values."""
    limits = limits or Constraints.none(0)
    lines = zip(limits.A.tolist(), json_value(limits.lb), json_value(limits.ub), strict=True)
    return {
        "bounds": {features[j]: json_value([limits.lower[j], limits.upper[j]]) for j in limits.bounded},
        "constraints": [{"coef": coef, "lower": low, "upper": high} for coef, low, high in lines],
    }


def _settings_part(model: Mapping[str, Any]) -> SettingsPart:
    decision, usual = model["decision"].to_dict(), Decision().to_dict()
    return SettingsPart(
        **model["ball"].to_dict(),
        fit_intercept=bool(model["fit_intercept"]),
        **constraint_fields(model["constraints"], model["encoding"].feature_names),
        **{name: value for name, value in decision.items() if value != usual[name]},
    )


def to_text(model: Mapping[str, Any]) -> str:
    """The file's text, from the fields of a ``SavedModel``."""
    encoding, profile, label = model["encoding"], model["profile"], model["schema"].label
    classes = list(label.spellings) if label.positive is None else []
    source = asdict(model["schema"])
    del source["label"]
    del source["in_ticks"]  # true just for a model from format 1, which the lack of "training" shows
    coefficients, intercept = encoding.in_file_units(model["coef"], model["intercept"])
    document = Document(
        FORMAT,
        VERSION,
        LabelPart(label.column, label.negative, label.positive, label.rest, classes, list(label.lookalikes)),
        _settings_part(model),
        Certificate(**model["certificate"]),
        intercept,
        coefficients,
        EncodedPart(model["intercept"], model["coef"]),
        EncodingPart(
            encoding.columns,
            {name: LevelsPart(**vars(levels)) for name, levels in encoding.levels.items()},
            encoding.fill,
            encoding.center,
            encoding.scale,
            bool(encoding.sparse),
            [name for name in encoding.columns if name in encoding.indicators],
            dict(encoding.limits),
            [name for name in encoding.columns if name in encoding.binary],
        ),
        SourcePart(**source),
        profile and TrainingPart(**vars(profile)),
    )
    plain = msgspec.to_builtins(document, enc_hook=lambda array: array.tolist())
    return json.dumps(plain, indent=1, ensure_ascii=False, allow_nan=False)


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _encoding(part: EncodingPart) -> Encoding:
    levels = {name: Levels(of.kept, of.pooled, of.missing) for name, of in part.levels.items()}
    fill, center, scale = map(np.array, (part.fill, part.center, part.scale))
    indicators, binary = frozenset(part.indicators), frozenset(part.binary)
    encoding = Encoding(
        part.columns, levels, fill, center, scale, part.sparse, indicators, part.limits, binary
    )
    _require(
        0 < len(part.columns) == len({*part.columns, *levels})
        and all(of.groups for of in levels.values())
        and {*indicators, *part.limits, *binary} <= set(encoding.number_columns)
        and all(low <= high for low, high in part.limits.values()),
        "its columns do not agree with their levels, indicators or limits",
    )
    size = len(encoding.feature_names)
    _require(
        size == len(fill) == len(center) == len(scale),
        f"'fill', 'center' and 'scale' must each hold {size:,} numbers",
    )
    return encoding


def _label(part: LabelPart) -> Label:
    pair = [name for name in (part.negative, part.positive) if name is not None]
    _require(
        (len(part.classes) > 2 and not pair and not part.rest) if part.classes else len(pair) == 2,
        "'label' must have a negative and a positive class, or else more than two 'classes'",
    )
    spellings = tuple(part.classes or pair)
    _require(len(set(spellings)) == len(spellings), "two classes are the same")
    _require(part.rest or not part.lookalikes, "'lookalikes' needs 'rest'")
    return Label(part.column, spellings, part.rest, tuple(part.lookalikes))


def _schema(document: Document, label: Label) -> Schema:
    schema = Schema(label, **msgspec.structs.asdict(document.source), in_ticks=document.training is None)
    used = {label.column, *document.encoding.columns, schema.weights or label.column}
    _require(
        schema.first_index is not None or used <= set(schema.columns),
        "'source' does not describe its columns",
    )
    return schema


def _profile(part: TrainingPart, encoding: Encoding) -> Profile:
    groups = {name: len(levels.groups) for name, levels in encoding.levels.items()}
    _require(
        {len(part.low), len(part.high), len(part.gaps), len(part.quantiles)} == {len(encoding.number_columns)}
        and len(set(map(len, part.quantiles))) <= 1
        and {name: len(shares) for name, shares in part.shares.items()} == groups,
        "'training' does not describe its columns",
    )
    low, high, gaps, quantiles = map(np.array, (part.low, part.high, part.gaps, part.quantiles))
    return Profile(low, high, gaps, quantiles, {name: np.array(of) for name, of in part.shares.items()})


def _ball(part: SettingsPart, features: Sequence[str], classes: Sequence[str]) -> Ball:
    categories = [Category(one.columns, one.off, one.on) for one in part.categories]
    _require(all(one.off != one.on for one in categories), "a category's 'off' and 'on' are equal")
    kappa = (
        keywords.kappa(np.array(part.kappa, float), classes) if isinstance(part.kappa, list) else part.kappa
    )
    costs = None if part.costs is None else keywords.costs(np.array(part.costs, float), features)
    return Ball(part.radius, kappa, part.norm, costs, keywords.categories(categories, None, features))


def _constraints(part: SettingsPart, features: Sequence[str], coef: list[Any]) -> Constraints | None:
    if not (part.bounds or part.constraints):
        return None
    lines = [
        SimpleNamespace(A=one.coef, lb=float(one.lower), ub=float(one.upper)) for one in part.constraints
    ]
    bounds = {name: tuple(map(float, ends)) for name, ends in part.bounds.items()}
    constraints = keywords.constraints(bounds, lines, features)
    broken = constraints.broken(np.array(coef))
    _require(not len(broken), f"its coefficients break {constraints.names(broken, features)}")
    return constraints


def _has_shape(value: Any, shape: tuple[int, ...]) -> bool:
    return np.array(value, dtype=object).shape == shape and all(
        isinstance(entry, float) for entry in np.array(value, dtype=object).flat
    )


def _fields(document: Document) -> dict[str, Any]:
    encoding, encoded, settings = _encoding(document.encoding), document.encoded, document.settings
    label, size = _label(document.label), len(encoding.scale)
    by_class = (len(label.spellings),) if label.positive is None else ()
    _require(
        _has_shape(encoded.coef, (*by_class, size)) and _has_shape(encoded.intercept, by_class),
        f"'coef' must hold {size:,} numbers, and 'intercept' one{', for each class' * len(by_class)}",
    )
    rules = (
        settings.categories,
        settings.bounds,
        settings.constraints,
        settings.threshold,
        settings.error_costs,
    )
    _require(not (by_class and any(rules)), "its settings need two classes")
    # The coefficients are there twice, so a changed digit shows, and an edit is never silently ignored.
    with np.errstate(over="ignore", invalid="ignore"):
        slopes, offset = encoding.in_file_units(encoded.coef, encoded.intercept)
    written = [document.intercept, *map(document.coefficients.get, slopes)]
    _require(
        len(slopes) == len(document.coefficients)
        and _has_shape(written, (size + 1, *by_class))
        and np.allclose(np.array(written), [offset, *slopes.values()], rtol=1e-12, atol=0),
        "its coefficients do not agree with their encoded form",
    )
    decision: dict[str, Any] = {"threshold": settings.threshold, "error_costs": settings.error_costs}
    return {
        "schema": _schema(document, label),
        "encoding": encoding,
        "coef": np.array(encoded.coef),
        "intercept": np.array(encoded.intercept) if by_class else encoded.intercept,
        "ball": _ball(settings, encoding.feature_names, label.spellings),
        "constraints": _constraints(settings, encoding.feature_names, encoded.coef),
        "decision": Decision(**{name: value for name, value in decision.items() if value is not None}),
        "fit_intercept": settings.fit_intercept,
        "certificate": msgspec.structs.asdict(document.certificate),
        "profile": document.training and _profile(document.training, encoding),
    }


def _from_format_1(content: Any, kind: Any) -> Any:
    """Format 1 is the required fields of format 2. It allowed any other keys, and gave them no meaning."""
    if not isinstance(content, dict):
        return content
    if isinstance(kind, msgspec.inspect.DictType):
        return {key: _from_format_1(value, kind.value_type) for key, value in content.items()}
    known = {field.name: field.type for field in getattr(kind, "fields", ()) if field.required}
    return {key: _from_format_1(value, known[key]) for key, value in content.items() if key in known}


def from_file(file: IO[bytes]) -> dict[str, Any]:
    """The fields of a ``SavedModel``. An error's message continues the name of the file."""
    text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 10**6} MB for a model file.")
    try:
        content = json.loads(text)  # unlike msgspec, it takes the byte order mark that an editor may add
    except (ValueError, RecursionError):
        raise InputError(
            "is not a model file, or is damaged or cut off: it is not valid JSON. Save the model again."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError("is not a pyomo-drlr model file. Give the file of a saved model.")
    version = content.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"has format version {version}, newer than this release reads ({VERSION}). Upgrade pyomo-drlr."
        )
    try:
        _require(version in (1, VERSION), "'format_version' is missing or unknown")
        if version == 1:
            content = _from_format_1(content, msgspec.inspect.type_info(Document))
        return _fields(msgspec.convert(content, Document))
    except msgspec.ValidationError as error:
        raise InputError(
            f"is damaged, or uses a feature of a later release: {error}. "
            "Upgrade pyomo-drlr, or save the model again."
        ) from None
    except (ValueError, OverflowError) as error:
        raise InputError(f"is damaged: {str(error).rstrip('.')}. Save the model again.") from None
