"""The objective of (7) in rational arithmetic, with logarithms to 60 digits."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import scipy.sparse as sp


def _decimal(value):
    return Decimal(value.numerator) / Decimal(value.denominator)


def exact_objective(problem, coef, intercept):
    """The worst-case log-loss of coefficients, which may be fractions."""
    X = problem.X.toarray() if sp.issparse(problem.X) else problem.X
    beta, weights = list(map(Fraction, coef)), list(map(Fraction, problem.weights))
    margins = [
        int(y) * (sum(Fraction(x) * b for x, b in zip(row, beta, strict=True)) + Fraction(intercept))
        for row, y in zip(X, problem.y, strict=True)
    ]
    with localcontext(prec=60):
        if problem.norm == 2:
            slope = Fraction(_decimal(sum(b * b for b in beta)).sqrt())
        else:
            slope = (max if problem.norm == 1 else sum)(map(abs, beta))
        total, budget = Fraction(0), Fraction(problem.radius)
        for margin, weight in sorted(zip(margins, weights, strict=True), reverse=True):
            tail = (1 + (-min(_decimal(abs(margin)), Decimal(1000))).exp()).ln()
            total += weight * (Fraction(tail) - min(margin, 0))
            if problem.kappa < math.inf and margin > (kappa := Fraction(problem.kappa)) * slope:
                flipped = min(weight, budget / kappa)
                total, budget = total + flipped * margin, budget - flipped * kappa
    return total + budget * slope
