"""The resampling of an analysis: choosing the radius and kappa, RLR's radius, and validation out of fold."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

from ...core.problem import Problem
from ...core.results import Stopwatch
from ...learning.cross_validation import select
from ...learning.evaluation import tuned_rlr_radius
from ...learning.folds import TooFewRowsError
from ...learning.reliability import reliable_radius
from ...learning.selection import Selection
from ...learning.validation import ClassValidation, Validation, validate
from ...support.errors import InputError, SolveError
from ...tables.sample import Sample
from ..by_column import ColumnRules, kappa_by_class
from .fitting import Tell, kappa_without_flips
from .settings import Settings

# With this many rows, and rows per feature, half of them fit as well as all. Two folds then cost one fit.
AMPLE_ROWS, AMPLE_ROWS_PER_FEATURE = 100_000, 400


@dataclass(frozen=True, eq=False)
class Tuner:
    """Resamples the training rows. What the user should know of that goes to ``tell``."""

    sample: Sample
    rules: ColumnRules
    settings: Settings
    tell: Tell

    @property
    def resampling(self) -> dict[str, Any]:
        """The keywords that cross-validation and calibration share."""
        shared = {name: getattr(self.settings, name) for name in ("n_jobs", "progress")}
        return {**shared, "random_state": self.settings.seed, "groups": self.sample.groups}

    def select(self, problem: Problem, **grid: Any) -> Selection:
        """Cross-validation, with the encoder fitted inside each fold. Its warnings become notes."""
        sample, settings = self.sample, self.settings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            selection = select(
                problem,
                sample.weights,
                preprocessor=sample.encoder(settings.scale, settings.fit_intercept),
                raw=sample.X,
                fold_settings=self.rules.keywords if self.rules else None,
                cv=settings.folds,
                **self.resampling,
                **grid,
            )
        self.tell(str(warning.message) for warning in caught)
        return selection

    def choose_ball(self, problem: Problem, stopwatch: Stopwatch) -> tuple[Problem, Selection | None]:
        settings, selection = self.settings, None
        radius: Any = settings.radius
        kappa = kappa_by_class(settings.kappa, self.sample.schema.label)
        if settings.cross_validated:
            with stopwatch.phase("cross-validate"):
                radii, kappas = (None if isinstance(value, str) else [value] for value in (radius, kappa))
                selection = self.select(problem, radii=radii, kappas=kappas)
            radius, kappa = selection.radius if radius == "cv" else radius, selection.kappa
        problem = problem.replace(kappa=kappa)
        if radius == "reliable" and settings.confidence:
            with stopwatch.phase("calibrate"):
                radius = reliable_radius(problem, confidence=settings.confidence, **self.resampling)
        return problem.replace(radius=radius), selection

    def with_finite_kappa(self, problem: Problem, stopwatch: Stopwatch) -> Problem:
        """The problem as (7), if cross-validation ruled out flips. That kappa depends on the costs."""
        if self.settings.kappa != "cv" or problem.ball.allows_flips:
            return problem
        with stopwatch.phase("cross-validate"):
            return problem.replace(kappa=kappa_without_flips(problem))

    def out_of_fold(self, problem: Problem, adapted: bool) -> Validation | ClassValidation | None:
        """The validation by refits, if the rows allow one. Adapted costs follow the features' names."""
        sample, settings = self.sample, self.settings
        ample = problem.n_rows >= max(AMPLE_ROWS, AMPLE_ROWS_PER_FEATURE * problem.n_features)
        try:
            return validate(
                problem,
                cv=2 if ample else settings.folds,
                preprocessor=sample.encoder(settings.scale, settings.fit_intercept),
                raw=sample.X,
                fold_settings=self.rules.keywords if self.rules and not adapted else None,
                **settings.judging,
                **self.resampling,
            )
        except (InputError, SolveError) as error:  # the fit stands without it
            unit = "rows" if sample.groups is None else "groups"
            cause = f"A class is in too few {unit}." if isinstance(error, TooFewRowsError) else error
            self.tell([f"The fit cannot be validated on rows held out. {cause}"])
            return None

    def baseline_radius(self, problem: Problem, known: Selection | None) -> float:
        """RLR's radius, from the cross-validation that was run already if that covers it."""
        if known is not None and len(known.radii) > 1 and "inf" in known.kappa_texts:
            return known.best_radius(math.inf)
        tuned = tuned_rlr_radius(problem, replace(self, tell=lambda _: None).select)  # its notes are not ours
        if tuned is None:
            self.tell(["There are too few rows to cross-validate RLR, so it takes this fit's radius."])
        return problem.radius if tuned is None else tuned
