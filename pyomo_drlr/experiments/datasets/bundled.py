"""The data set that ships with the package. Its full credit is in ionosphere.txt, beside it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

IONOSPHERE = Path(__file__).with_name("ionosphere.csv")
IONOSPHERE_CREDIT = "Sigillito, Wing, Hutton and Baker 1989, UCI, CC BY 4.0"


def load_ionosphere() -> tuple[pd.DataFrame, pd.Series]:
    """351 radar returns: a data frame of 34 features, and the labels "g" (good) and "b" (bad)."""
    import pandas as pd

    frame = pd.read_csv(IONOSPHERE)
    labels = frame.pop("class")
    return frame.astype(float), labels


def locate(name: str) -> tuple[Path, str | None]:
    """The file that a command's argument means, with a note if that is the bundled Ionosphere data."""
    path = Path(name).expanduser()
    if name == IONOSPHERE.name and not path.exists():
        return IONOSPHERE, f"There is no {name} here, so the bundled copy is used ({IONOSPHERE_CREDIT})."
    return path, None
