"""The LPs (10a) and (10b) as the paper prints them, to copy and edit. The package gives the data and beta.

Run: pyomo solve --solver=highs models/paper_10.py
"""

import pyomo.environ as pyo

from pyomo_drlr import Problem, load_ionosphere, solve

problem = Problem(*load_ionosphere(), radius=0.003, kappa=1, norm=1, fit_intercept=False)
beta = solve(problem, "native").coef
margins = (problem.y * (problem.X @ beta)).tolist()
dual_norm = float(abs(beta).max())  # features move in the 1-norm


def risk_model(worst, radius=0.003, kappa=1):
    """(10a), whose optimum is the worst error rate, or (10b), whose optimum is the best."""
    margin = margins if worst else [-value for value in margins]
    m = pyo.ConcreteModel("(10a)" if worst else "(10b)")
    m.rows = pyo.RangeSet(0, len(margin) - 1)
    m.lam = pyo.Var()
    m.r, m.s, m.t = (pyo.Var(m.rows, bounds=(0, None)) for _ in range(3))
    m.label_kept = pyo.Constraint(m.rows, rule=lambda m, i: 1 - m.r[i] * margin[i] <= m.s[i])
    m.label_flipped = pyo.Constraint(
        m.rows, rule=lambda m, i: 1 + m.t[i] * margin[i] - m.lam * kappa <= m.s[i]
    )
    m.r_bound = pyo.Constraint(m.rows, rule=lambda m, i: m.r[i] * dual_norm <= m.lam)
    m.t_bound = pyo.Constraint(m.rows, rule=lambda m, i: m.t[i] * dual_norm <= m.lam)
    total = m.lam * radius + sum(m.s.values()) / len(margin)
    m.objective = pyo.Objective(expr=total) if worst else pyo.Objective(expr=1 - total, sense=pyo.maximize)
    return m


model = risk_model(worst=True)
