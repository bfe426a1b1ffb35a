"""Problem (7) as the paper prints it, to copy and edit. Only the data comes from the package.

Run: pyomo solve --solver=ipopt_casadi --solver-options="tol=1e-10" models/paper_7.py
"""

import pyomo.environ as pyo

from pyomo_drlr import load_ionosphere

features, labels = load_ionosphere()
x = features.to_numpy().tolist()
y = [1 if label == max(labels) else -1 for label in labels]

model = pyo.ConcreteModel("(7)")
model.rows = pyo.RangeSet(0, len(x) - 1)
model.features = pyo.RangeSet(0, len(x[0]) - 1)
model.radius = pyo.Param(initialize=0.003, mutable=True)  # epsilon
model.kappa = pyo.Param(initialize=1, mutable=True)  # the cost of flipping a label
model.beta = pyo.Var(model.features, initialize=0)
model.lam = pyo.Var(initialize=1)
model.s = pyo.Var(model.rows, initialize=1)


def loss(m, i, label):
    return pyo.log(1 + pyo.exp(-label * sum(m.beta[j] * x[i][j] for j in m.features)))


model.objective = pyo.Objective(expr=model.lam * model.radius + sum(model.s.values()) / len(x))
model.label_kept = pyo.Constraint(model.rows, rule=lambda m, i: loss(m, i, y[i]) <= m.s[i])
model.label_flipped = pyo.Constraint(
    model.rows, rule=lambda m, i: loss(m, i, -y[i]) - m.lam * m.kappa <= m.s[i]
)
# Features move in the 1-norm, whose dual norm is the largest |beta[j]|.
model.dual_norm = pyo.Constraint(model.features, [-1, 1], rule=lambda m, j, sign: sign * m.beta[j] <= m.lam)
