"""A small table with every kind of column, and short ways to write, read and fit it."""

import io

import numpy as np
import pandas as pd

from pyomo_drlr import Problem, SavedModel, label_table, read_table, solve


def patients(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.uniform(900, 90_000, rows).round(2),
            "city": rng.choice(["Zürich", "São Paulo", "New York"], rows),
            "smoker": rng.choice([True, False], rows),
            "rate": rng.normal(size=rows).round(3),
        }
    )
    score = frame.rate + frame.smoker + (frame.city == "Zürich") + rng.normal(size=rows)
    return frame.assign(ill=np.where(score > 0.8, "yes", "no"))


def written(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def sample_of(folder, content, **labelling):
    return label_table(read_table(written(folder, content)), **labelling)


def fitted(sample, scale="standard", fit_intercept=True):
    """The saved model, the problem and its solution."""
    encoding = sample.encoder(scale, fit_intercept).fit(sample.X).encoding_
    X = encoding.transform(sample.X)
    problem = Problem(X, sample.y, radius=0.02, fit_intercept=fit_intercept, classes=sample.classes)
    solution = solve(problem, "native")
    return SavedModel.from_fit(sample, encoding, solution, fit_intercept), problem, solution
