"""Where the data that no package ships come from: the user's folder, else OpenML."""

from __future__ import annotations

from http.client import HTTPException
from pathlib import Path
from typing import Any

from ...support.errors import InputError
from ...support.files import StrPath


def locate(data_dir: StrPath, name: str) -> Path:
    """A file of the data folder. Whoever names a folder has not asked for a download, so none is tried."""
    path = Path(data_dir, name)
    if not path.is_file():
        raise InputError(f"There is no {name} in {data_dir}. Put it there, or omit --data-dir to use OpenML.")
    return path


def fetch(title: str, **query: Any) -> tuple[Any, Any]:
    """Features and labels from OpenML, which scikit-learn keeps in its own cache after the first time."""
    from sklearn.datasets import fetch_openml

    try:
        X, y = fetch_openml(**query, return_X_y=True)
    except (OSError, HTTPException, ValueError) as error:  # the network; OpenML's refusals and bad checksums
        raise InputError(
            f"Cannot fetch {title} from OpenML ({error}). Name a folder that holds it with --data-dir."
        ) from error
    return X, y
