"""How the command line spells the keywords that the library's notes and errors name."""

from __future__ import annotations

import shlex
from typing import Any

# The flags that are not their keyword with hyphens.
_RENAMED = {
    "costs": "cost",
    "errors": "error",
    "fit_intercept": "intercept",
    "n_jobs": "jobs",
    "sample_weight": "weights",
    "solver_options": "solver-option",
}


def as_flag(keyword: str, value: Any) -> str:
    """A keyword and its value, or None, as they are typed on the command line."""
    name = _RENAMED.get(keyword, keyword.replace("_", "-"))
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return f"--{name} {shlex.join(map(str, values))}"
