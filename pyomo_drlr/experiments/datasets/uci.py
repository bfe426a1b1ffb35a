"""Two of the paper's tables from the UCI repository, both CC BY 4.0. The third, Ionosphere, is bundled."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Matrix
from ...support.files import StrPath
from ...tables.encoding.transformer import TableEncoder
from ...tables.labelling import label_table
from ...tables.reading.dispatch import read_table
from .sources import fetch, file_in

THORACIC_FILE = "ThoraricSurgery.arff"  # the publisher's spelling
THORACIC_OPENML_ID = 1506


def load_wdbc() -> tuple[Matrix, NDArray[Any]]:
    """Breast Cancer Wisconsin, Diagnostic (Wolberg, Mangasarian, Street and Street 1993): 569 x 30."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    return data.data, data.target_names[data.target]


def load_thoracic(data_dir: StrPath | None = None) -> tuple[Matrix, NDArray[Any]]:
    """Thoracic Surgery (Lubicz, Pawelczyk, Rzechonek and Kolodziej 2014): 470 patients.

    Numbers keep their units, and categories become columns of 0 and 1. Without ``data_dir``, the table comes
    from OpenML.
    """
    if data_dir is None:
        X, y = fetch("Thoracic Surgery", data_id=THORACIC_OPENML_ID, as_frame=True)
    else:
        sample = label_table(read_table(file_in(data_dir, THORACIC_FILE)))
        X, y = sample.X, sample.y
    return TableEncoder("none", infer=False).fit_transform(X), np.asarray(y)
