"""The resampling of an analysis: choosing the radius and kappa, and RLR's radius beside them."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

from ...core.problem import Problem
from ...core.results import Stopwatch
from ...learning.evaluation import tuned_rlr_radius
from ...learning.guarantees import reliable_radius
from ...learning.selection import Selection, select
from ...tables.sample import Sample
from ..by_column import ColumnRules, kappa_by_class
from .fitting import Tell, kappa_without_flips
from .settings import Settings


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
        problem = problem.replace(radius=radius)
        if settings.kappa == "cv" and kappa == math.inf:
            with stopwatch.phase("cross-validate"):
                problem = problem.replace(kappa=kappa_without_flips(problem))
        return problem, selection

    def baseline_radius(self, problem: Problem, known: Selection | None) -> float:
        """RLR's radius, from the cross-validation that was run already if that covers it."""
        if known is not None and len(known.radii) > 1 and "inf" in known.kappa_texts:
            return known.best_radius(math.inf)
        tuned = tuned_rlr_radius(problem, replace(self, tell=lambda _: None).select)  # its notes are not ours
        if tuned is None:
            self.tell(["There are too few rows to cross-validate RLR, so it takes this fit's radius."])
        return problem.radius if tuned is None else tuned
