"""Data that are not bundled come from the user's folder, or else from OpenML."""

from __future__ import annotations

from http.client import HTTPException
from pathlib import Path
from typing import Any

from ...support.errors import InputError
from ...support.files import StrPath
from ...support.wording import option


def file_in(data_dir: StrPath, name: str) -> Path:
    """A file in the data folder. If it is missing that is an error, and nothing is downloaded."""
    path = Path(data_dir, name)
    if not path.is_file():
        raise InputError(
            f"There is no {name} in {data_dir}. Put it there, or omit {option('data_dir')} to use OpenML."
        )
    return path


def fetch(title: str, **query: Any) -> tuple[Any, Any]:
    """Features and labels from OpenML, which scikit-learn keeps in its own cache after the first time."""
    from sklearn.datasets import fetch_openml

    try:
        X, y = fetch_openml(**query, return_X_y=True)
    except (OSError, HTTPException, ValueError) as error:  # the network; OpenML's refusals and bad checksums
        raise InputError(
            f"Cannot fetch {title} from OpenML ({error}). "
            f"Name a folder that holds it with {option('data_dir')}."
        ) from error
    return X, y
