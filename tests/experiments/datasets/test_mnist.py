import io
from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pytest
import sklearn.datasets

from pyomo_drlr import InputError
from pyomo_drlr.experiments.datasets.mnist import load_mnist_pair

DIGITS = np.arange(20, dtype=np.uint8) % 10
IMAGES = np.repeat(25 * DIGITS[:, None], 4, axis=1)


@pytest.fixture(autouse=True)
def openml(monkeypatch):
    mock = create_autospec(sklearn.datasets.fetch_openml, side_effect=URLError("no route"))
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", mock)
    return mock


@pytest.mark.parametrize("shape", [(20, 4), (20, 2, 2)])
def test_a_pair_comes_from_the_folder_with_pixels_from_0_to_1(tmp_path, shape):
    np.savez(tmp_path / "mnist_test.npz", X=IMAGES.reshape(shape), y=DIGITS)
    X, y = load_mnist_pair((4, 9), tmp_path, "test")
    assert y.tolist() == [4, 9, 4, 9]
    assert pytest.approx(np.repeat(25 / 255 * y[:, None], 4, axis=1)) == X


def test_a_folder_without_the_file_starts_no_download(tmp_path, openml):
    with pytest.raises(InputError, match=r"no mnist_train\.npz in"):
        load_mnist_pair((4, 9), tmp_path)
    openml.assert_not_called()


def saved(save=np.savez_compressed, **arrays):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


DAMAGED = {
    "empty": b"",
    "text": b"1,2,3\n",
    "cut off": saved(X=IMAGES, y=DIGITS)[:-40],
    "one array": saved(np.save, arr=IMAGES),
    "other names": saved(x_train=IMAGES, y_train=DIGITS),
    "already scaled": saved(X=IMAGES / 255, y=DIGITS),
    "too few labels": saved(X=IMAGES, y=DIGITS[1:]),
    "pickled": saved(X=IMAGES.astype(object), y=DIGITS),
}


@pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "mnist_train.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"Cannot read .*mnist_train\.npz"):
        load_mnist_pair((4, 9), tmp_path)


def test_an_absent_digit_is_named(tmp_path):
    np.savez(tmp_path / "mnist_train.npz", X=IMAGES[:5], y=DIGITS[:5])
    with pytest.raises(InputError, match="no digit 9"):
        load_mnist_pair((4, 9), tmp_path)


def test_openmls_last_ten_thousand_rows_are_the_test_set(openml):
    rows = np.arange(70_000)
    openml.side_effect = None
    openml.return_value = 255 * (rows[:, None] >= 60_000), (rows % 10).astype(str).astype(object)
    (train, labels), (test, _) = (load_mnist_pair((1, 7), part=part) for part in ("train", "test"))
    openml.assert_called_with(name="mnist_784", version=1, as_frame=False, return_X_y=True)
    assert (train.shape, train.max(), test.shape, test.min()) == ((12_000, 1), 0, (2000, 1), 1)
    assert labels[:2].tolist() == [1, 7]


def test_a_failed_download_names_the_remedy():
    with pytest.raises(InputError, match=r"MNIST from OpenML .*no route.*data_dir="):
        load_mnist_pair((1, 7))
