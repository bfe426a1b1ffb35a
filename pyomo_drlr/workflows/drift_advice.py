"""Whether new rows have drifted enough from a saved model's training rows to refit for them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..support.wording import names, option
from ..tables.drift import Reference
from .coefficients import influences

if TYPE_CHECKING:
    from .saved_model import SavedModel


def reference_of(model: SavedModel) -> Reference | None:
    """The training rows as the model's file describes them. A file in format 1 does not."""
    if model.profile is None:
        return None
    return Reference(model.encoding, model.profile, model.certificate["rows"])


def drift_advice(model: SavedModel, features: Any) -> str:
    """A line that advises adapting to these rows, or "" if that is not worthwhile."""
    reference = reference_of(model)
    columns = reference.worth_adapting(features, influences(model.coef)) if reference else []
    if not columns:
        return ""
    return (
        f"These rows have drifted from the training rows in {names(columns, 4)}. "
        f"Unless the model was adapted to them, a fit with {option('adapt_to', 'FILE')} may predict better."
    )
