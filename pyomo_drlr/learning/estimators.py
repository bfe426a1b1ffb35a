"""scikit-learn classifiers over ``solve`` and cross-validation."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core import validation
from ..core.arrays import Matrix
from ..core.problem import Problem
from ..core.results import RiskBounds
from ..solvers.dispatch import solve
from ..support.errors import InputError, SolveError
from .adaptation import adapted
from .classifier import LinearClassifier, LogisticClassifier
from .cross_validation import select
from .evaluation import stand_in
from .evidence import check_threshold
from .strays import Repairs, warn_of
from .weights import class_weighted

# Without tuning, the adversary may flip one row's label, or move the rows by as much in all. Like
# scikit-learn's C = 1, that suits standardised features and fades as the sample grows.
DEFAULT_KAPPA = 5.0
FEWEST_ROWS_COUNTED = 100  # a larger radius would leave a small sample with beta = 0


def _default_radius(n_rows: int, sample_weight: Any) -> float:
    """Weights count as rows, unless they have been scaled down to less than a row each."""
    count = float(n_rows)
    if sample_weight is not None:
        shares = validation.weights(sample_weight, n_rows)
        total = float(np.asarray(sample_weight).max()) / float(shares.max())  # a sum could overflow
        count = max(float(np.count_nonzero(shares)), total)
    return DEFAULT_KAPPA / max(count, FEWEST_ROWS_COUNTED)


class _RobustClassifier(LinearClassifier):
    norm: Any
    fit_intercept: bool
    class_weight: Any
    solver: Any
    tol: float
    solver_options: dict[str, Any] | None
    costs: Any
    categories: Any
    bounds: Any
    constraints: Any
    _loss: ClassVar[str] = "log"

    # With metadata routing, these arrive without set_fit_request, as groups do at a group splitter.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"adapt_to": True}

    def _features(self, X: Any) -> Matrix:
        # An estimator whose coefficients were set by hand has no repairs.
        return getattr(self, "repairs_", Repairs()).filled(super()._features(X))

    def _validated(self, X: Any, y: Any) -> tuple[Any, Any]:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        if not isinstance(self, LogisticClassifier) and (count := len(np.unique(y))) > 2:
            raise InputError(
                f"Only binary classification is supported. y has {count} classes: "
                "wrap the estimator in OneVsRestClassifier."
            )
        return X, y

    def _new_rows(self, adapt_to: Any) -> Matrix:
        if adapt_to is None:
            return None
        try:
            return validate_data(self, adapt_to, accept_sparse="csr", dtype=np.float64, reset=False)
        except ValueError as error:
            raise InputError(f"adapt_to must be rows like those of X, without labels. {error}") from None

    def _problem(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Problem:
        """These rows with the caller's weights and the estimator's constraints. The ball is set later."""
        return Problem(
            X,
            y,
            norm=self.norm,
            fit_intercept=self.fit_intercept,
            sample_weight=sample_weight,
            classes=classes,
            feature_names=getattr(self, "feature_names_in_", None),
            bounds=self.bounds,
            constraints=self.constraints,
            loss=self._loss,
        )

    def _training_problem(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        return self._problem(X, y, sample_weight).replace(costs=self.costs, categories=self.categories)

    def _solve(self, problem: Problem, repairs: Repairs, label_type: Any, new_rows: Matrix) -> Self:
        if new_rows is not None:
            problem = adapted(problem, repairs.as_fitted(new_rows))
        weighted = class_weighted(problem, self.class_weight)
        self.solution_ = solve(weighted, self.solver, self.tol, self.solver_options)
        self.radius_, self.kappa_, self.repairs_ = problem.radius, problem.kappa, repairs
        self.costs_ = np.ones(problem.n_features) if problem.costs is None else problem.costs.copy()
        return self._adopt(*repairs.classifier(self.solution_), np.array(problem.classes, dtype=label_type))

    def _in_fitted_ball(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        check_is_fitted(self)
        X, y = validate_data(self, X, y, accept_sparse="csr", reset=False)
        problem = self._problem(self.repairs_.as_fitted(X), y, sample_weight, self.classes_.tolist())
        return problem.with_ball(self.solution_.ball)

    def problem(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Problem:
        """The training problem on these rows in the fitted ball, for ``guarantee`` or ``build_model``.

        It includes the class weights, so that solving it on the training rows gives this classifier.
        """
        return class_weighted(self._in_fitted_ball(X, y, sample_weight), self.class_weight)

    def risk_bounds(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        radius: float | None = None,
        threshold: float = 0.5,
        error_costs: Any = (1, 1),
        solver: Any = "native",
    ) -> RiskBounds:
        """The range of the error rate over the distributions within ``radius`` (the fit's own) of these rows.

        Rows count by ``sample_weight`` alone. ``threshold`` and ``error_costs`` are as in ``risk_bounds``.
        This is no confidence interval; ``guarantee`` gives one.
        """
        from ..solvers.risk import risk_bounds

        problem = self._in_fitted_ball(X, y, sample_weight).replace(radius=radius)
        fit, threshold = self.solution_, check_threshold(problem, threshold).threshold
        return risk_bounds(
            problem, fit.coef, fit.intercept, solver, threshold=threshold, error_costs=error_costs
        )


class _GivenBall(_RobustClassifier):
    """An estimator whose radius and kappa are parameters."""

    def __init__(
        self,
        radius: float | None = None,
        kappa: Any = DEFAULT_KAPPA,
        norm: float = 2,
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: Any = "native",
        tol: float = 1e-6,
        solver_options: dict[str, Any] | None = None,
        *,
        costs: Any = None,
        categories: Any = None,
        bounds: Any = None,
        constraints: Any = None,
    ) -> None:
        self.radius = radius
        self.kappa = kappa
        self.norm = norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.solver_options = solver_options
        self.costs = costs
        self.categories = categories
        self.bounds = bounds
        self.constraints = constraints

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, adapt_to: Any = None) -> Self:
        """Solve the training problem on these rows.

        ``adapt_to`` holds unlabelled rows that the model will score. Features that have drifted in them get
        lower ``costs_``, so that the fit leans on them less.
        """
        X, y = self._validated(X, y)
        radius = _default_radius(len(y), sample_weight) if self.radius is None else self.radius
        problem = self._training_problem(X, y, sample_weight)
        return self._solve(
            problem.replace(radius=radius, kappa=self.kappa), Repairs(), y.dtype, self._new_rows(adapt_to)
        )


class DRLogisticRegression(_GivenBall, LogisticClassifier):
    """Wasserstein distributionally robust logistic regression with a given radius and kappa.

    The features are never rescaled: the radius and kappa are in their units. With more than two classes the
    model is multinomial.

    Args:
        radius: The paper's epsilon. None is 5 / rows, at most 0.05, which suits standardised features.
        kappa: The cost of flipping a label, or a dict of that cost by class. ``inf`` forbids flips.
        norm: 1, 2 or ``inf``, the norm that measures moves of the features. ``inf`` gives a sparse fit.
        fit_intercept: Whether there is an intercept.
        class_weight: None, "balanced", or a dict from labels to weights.
        solver, tol, solver_options: As in ``solve``.
        costs, categories, bounds, constraints: As in ``Problem``. Names are those of a data frame's columns.

    Attributes:
        coef_, intercept_, classes_, n_features_in_, feature_names_in_: As in ``LogisticRegression``.
        radius_, kappa_, costs_: The ball of the fit.
        solution_: The certified ``Solution``, with its objective and gap.
    """


class DRLinearSVC(_GivenBall):
    """The Wasserstein distributionally robust linear support vector machine, which gives no probabilities.

    It minimises the worst-case hinge loss of two classes, and has the parameters and attributes of
    ``DRLogisticRegression``.
    """

    _loss = "hinge"


class DRLogisticRegressionCV(_RobustClassifier, LogisticClassifier):
    """``DRLogisticRegression`` with the radius and kappa chosen by cross-validation, then fitted on all rows.

    An extreme cell, such as 9999 among ages, is named in a warning and read as its column's mean. The limits
    found for that column apply to all later rows too, in predictions and in ``problem``.

    Args:
        radii, kappas, cv, scoring, n_jobs, random_state: As in ``cross_validate``.
        norm, fit_intercept, class_weight, costs, categories, bounds, constraints: As in
            ``DRLogisticRegression``.
        solver, tol, solver_options: For the final fit. The folds are fitted by the native solver.
        verbose: Whether long work shows a progress bar on a terminal.

    Attributes:
        radius_, kappa_: The choice.
        repairs_: The limits of the columns that had extreme cells.
        selection_: The ``Selection``, with the grid and its scores.
        coef_, intercept_, classes_, costs_, solution_: As in ``DRLogisticRegression``.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        radii: ArrayLike | None = None,
        kappas: Any = None,
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        n_jobs: int | None = None,
        norm: float = 2,
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: Any = "native",
        tol: float = 1e-6,
        solver_options: dict[str, Any] | None = None,
        random_state: Any = 0,
        verbose: bool = False,
        *,
        costs: Any = None,
        categories: Any = None,
        bounds: Any = None,
        constraints: Any = None,
    ) -> None:
        self.radii = radii
        self.kappas = kappas
        self.cv = cv
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.norm = norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.solver_options = solver_options
        self.random_state = random_state
        self.verbose = verbose
        self.costs = costs
        self.categories = categories
        self.bounds = bounds
        self.constraints = constraints

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        adapt_to: Any = None,
    ) -> Self:
        """Choose the ball, and solve problem (7) in it. Rows of one group stay in one fold.

        ``adapt_to`` is as in ``DRLogisticRegression.fit``. It lowers the costs after the radius is chosen.
        """
        X, y = self._validated(X, y)
        new_rows = self._new_rows(adapt_to)
        problem = self._training_problem(X, y, sample_weight)
        problem = problem if callable(self.scoring) else problem.compressed()
        repairs = Repairs.of(problem)
        warn_of(repairs.strays, problem, "They are read as their column's mean, here and in new rows.")
        if repairs.strays:
            problem = problem.with_sample(repairs.as_fitted(X), y, sample_weight)
        choice = select(
            problem,
            sample_weight,
            radii=self.radii,
            kappas=self.kappas,
            class_weight=self.class_weight,
            cv=self.cv,
            groups=groups,
            scoring=self.scoring,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            progress=self.verbose,
            screened=not repairs.strays,
        )
        self.selection_ = replace(choice, strays=repairs.strays + choice.strays)
        problem = problem.replace(radius=choice.radius, kappa=choice.kappa)
        try:
            return self._solve(problem, repairs, y.dtype, new_rows)
        except SolveError as error:
            if choice.radius or len(choice.radii) == 1 or error.solution is None:
                raise
            slight, note = stand_in(problem, error.solution)
        warnings.warn(f"Cross-validation chose radius 0. {note}", stacklevel=2)
        return self._solve(slight, repairs, y.dtype, new_rows)
