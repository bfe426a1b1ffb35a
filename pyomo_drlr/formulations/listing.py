"""A model as text to read."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

import pyomo.core as pyo

from ..support.wording import counted
from .exclusive import exclusive
from .training import Model

_WIDTH = 180  # a longer formula loses its middle, which is most of a sum over the rows or the features


def model_text(model: Model, full: bool = False) -> str:
    """A model's components with their sizes, and the first entry of each indexed one.

    Args:
        full: List every entry, as ``model.pprint()`` does.
    """
    if full:
        text = io.StringIO()
        model.pprint(ostream=text)
        return text.getvalue()
    sections = {
        "Sets": (pyo.Set, pyo.RangeSet),
        "Parameters": pyo.Param,
        "Variables": pyo.Var,
        "Expressions": pyo.Expression,
        "Objective": pyo.Objective,
        "Constraints": (pyo.Constraint, pyo.SOSConstraint, pyo.LogicalConstraint),
    }
    with exclusive():
        sizes = counted(model.nvariables(), "variable"), counted(model.nconstraints(), "constraint")
        lines = [f"{model.local_name}: {', '.join(sizes)}. An indexed component shows its first entry."]
        for title, kinds in sections.items():
            parts = filter(_in_first_block, model.component_objects(kinds, active=True))
            found = [line for part in parts for line in _lines(part)]
            lines += ["", title, *found] if found else []
    return "\n".join(lines) + "\n"


def _in_first_block(component: Any) -> bool:
    """False for the parts of an indexed block's later entries, such as the second pair of classes."""
    block = component.parent_block()
    return block is next(entry for entry in block.parent_component().values() if entry.active)


def _lines(component: Any) -> Iterator[str]:
    doc = f"  # {component.doc}" if component.doc else ""
    if component.ctype in (pyo.Set, pyo.RangeSet):
        finite = component.is_indexed() or component.isfinite()
        yield f"  {component.name}: {counted(len(component), 'member') if finite else component}{doc}"
        return
    entries = [(index, entry) for index, entry in component.items() if getattr(entry, "active", True)]
    size = f" ({counted(len(entries), 'entry', 'entries')})" if component.is_indexed() else ""
    yield f"  {component.name}{size}{doc}"
    for index, entry in entries[:1]:
        formula = _formula(component.ctype, entry)
        if len(formula) > _WIDTH:
            start, end = formula[: _WIDTH // 2], formula[-_WIDTH // 4 :]
            formula = f"{start.rsplit(' ', 1)[0]} ... {end.split(' ', 1)[-1]}"
        yield f"      [{index}] {formula}" if component.is_indexed() else f"      {formula}"


def _formula(kind: Any, entry: Any) -> str:
    if kind is pyo.Param:
        return str(pyo.value(entry, exception=False))
    if kind is pyo.Var:
        bounds = "".join(
            f", {sign} {end:g}"
            for sign, end in zip((">=", "<="), entry.bounds, strict=True)
            if end is not None
        )
        return f"fixed at {entry.value}" if entry.fixed else f"{entry.domain}{bounds}"
    if kind is pyo.SOSConstraint:
        return f"special ordered set of type {entry.level}: {', '.join(map(str, entry.get_variables()))}"
    sense = f"{entry.sense.name} " if kind is pyo.Objective else ""
    return sense + " ".join(str(_by_name(entry.expr)).split())


class _Name(pyo.ScalarVar):
    """A placeholder that prints as its ``doc``. Pyomo would quote a name that has brackets."""

    def getname(self, *_arguments: Any, **_settings: Any) -> str:
        return str(self.doc)


def _by_name(node: Any) -> Any:
    """The expression with each named expression in it, such as loss[0], standing as its name."""
    if not getattr(node, "is_expression_type", bool)():
        return node
    if node.is_named_expression_type():
        return _Name(doc=node.name)
    return node.create_node_with_local_data(tuple(map(_by_name, node.args)))
