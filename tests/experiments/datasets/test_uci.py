from unittest.mock import create_autospec

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets

from pyomo_drlr import InputError
from pyomo_drlr.experiments.datasets.uci import load_thoracic, load_wdbc

ARFF = """@relation 'Thoracic_Surgery_Data'

@attribute DGN {DGN3,DGN2,DGN4}
@attribute PRE4 numeric
@attribute PRE7 {T,F}
@attribute Risk1Yr {T,F}

@data
DGN2,2.5,F,F
DGN3,3.5,T,T
DGN4,1.25,F,F
DGN3,4,T,F
"""
MATRIX = [[1, 0, 0, 2.5, 0], [0, 1, 0, 3.5, 1], [0, 0, 1, 1.25, 0], [0, 1, 0, 4, 1]]


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    mock = create_autospec(sklearn.datasets.fetch_openml, side_effect=TimeoutError("timed out"))
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", mock)
    return mock


def test_wdbc_has_its_published_shape_classes_and_units():
    X, y = load_wdbc()
    assert (X.shape, np.sum(y == "malignant"), X.max()) == ((569, 30), 212, 4254)


def test_thoracic_keeps_its_numbers_and_spreads_its_categories(tmp_path):
    (tmp_path / "ThoraricSurgery.arff").write_text(ARFF)
    X, y = load_thoracic(tmp_path)
    assert (X.tolist(), y.tolist()) == (MATRIX, ["F", "T", "F", "F"])


def test_openmls_numbered_categories_stay_categories(openml):
    frame = pd.DataFrame({"V1": list("1232"), "V2": [2.5, 3.5, 1.25, 4], "V3": list("1212")})
    openml.side_effect = None
    openml.return_value = (
        frame.astype({"V1": "category", "V3": "category"}),
        pd.Series(list("2122"), dtype="category"),
    )
    X, y = load_thoracic()
    openml.assert_called_once_with(data_id=1506, as_frame=True, return_X_y=True)
    assert (X.tolist(), y.tolist()) == (MATRIX, list("2122"))


def test_thoracic_that_cannot_be_had_says_why(tmp_path):
    with pytest.raises(InputError, match=r"no ThoraricSurgery\.arff in"):
        load_thoracic(tmp_path)
    with pytest.raises(InputError, match=r"timed out.*data_dir="):
        load_thoracic()
