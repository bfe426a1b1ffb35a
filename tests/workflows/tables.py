"""A small table with every kind of column, for the tests of the ball and of decisions."""

import numpy as np
import pandas as pd

from pyomo_drlr import analyse

NATIVE = {"solver": "native", "risk_solver": "native"}


def customers(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "balance": rng.normal(800, 400, rows).round(),
            "age": rng.normal(45, 12, rows).round(),
            "plan": rng.choice(["monthly", "one year", "two years"], rows),
            "student": rng.choice(["no", "yes"], rows, p=[0.7, 0.3]),
            "owner": rng.integers(0, 2, rows),
        }
    )
    gaps = rng.random(rows) < 0.15
    score = (frame.balance - 800) / 800 - (frame.age - 45) / 40 + 2 * (frame.plan == "monthly") - 2
    score += 2 * (frame.student == "yes") - 2 * frame.owner + 2 * gaps
    return frame.assign(
        age=frame.age.mask(gaps), left=np.where(score + rng.logistic(size=rows) > 0, "Yes", "No")
    )


TABLE = customers()


def fitted(table=TABLE, **options):
    return analyse(table, **{"radius": 0.02, "kappa": 3, **NATIVE, **options})
