"""``pyomo-drlr reproduce``: run the paper's experiments, and set the results beside its own."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..experiments.paper.published import CLASSIFIER_RADIUS, TABLE1, TRIALS
from ..support.errors import InputError, SolveError
from ..support.files import check_outputs
from .arguments import count, norm, positive, seed
from .console import note

if TYPE_CHECKING:
    from ..experiments.paper.outcome import Outcome
    from ..experiments.paper.real_data import RealData
    from ..experiments.paper.trials import Runner

EXPERIMENTS = ("experiment1", "experiment2", "experiment3", "table1", "timings")
SETTINGS = (
    "trials",
    "seed",
    "jobs",
    "kappa",
    "norm",
    "no_intercept",
    "scale",
    "radius",
    "scoring",
    "mnist_cv_every",
)
MOST_TRIALS = 10_000
MNIST_CV_EVERY = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "experiment",
        choices=(*EXPERIMENTS, "all"),
        help="Figures 1, 2 and 3, Table 1, the solve times, or all",
    )
    add("--trials", type=count, default=TRIALS, metavar="N", help=f"(default: the paper's {TRIALS})")
    add("--seed", type=seed, default=0, metavar="N", help="of the datasets, splits and folds (default: 0)")
    add("--kappa", type=positive, default=1.0, metavar="K", help="of DRLR (default: the paper's 1)")
    add("--jobs", type=count, metavar="N", help="parallel workers (default: one per core)")
    add(
        "--output",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="for the tables, the figures and the finished trials, which a rerun reuses (default: results)",
    )
    add = parser.add_argument_group("real data (table1 and experiment3)").add_argument
    add(
        "--data-dir",
        type=Path,
        metavar="DIR",
        help="holds ThoraricSurgery.arff, mnist_train.npz and mnist_test.npz (default: download from OpenML)",
    )
    names = ", ".join(TABLE1)
    add(
        "--datasets",
        nargs="+",
        action="extend",
        type=str.lower,
        choices=TABLE1,
        metavar="NAME",
        help=f"for table1, of {names} (default: all)",
    )
    add(
        "--case-study",
        type=str.lower,
        choices=TABLE1,
        default="ionosphere",
        metavar="NAME",
        help="for experiment3 (default: ionosphere)",
    )
    add(
        "--scale",
        choices=("standard", "none"),
        default="none",
        help="of the features; standard uses each trial's training rows (default: none)",
    )
    add(
        "--radius",
        type=positive,
        metavar="R",
        help="of RLR and DRLR in table1 (default: cross-validated), and of the fit whose risk experiment3 "
        f"bounds (default: the paper's {CLASSIFIER_RADIUS})",
    )
    add("--norm", type=norm, default=1.0, metavar="1|2|inf", help="of RLR and DRLR (default: the paper's 1)")
    add(
        "--no-intercept",
        action="store_true",
        help="fit LR, RLR and DRLR as the paper writes them, without one",
    )
    add(
        "--scoring",
        choices=("neg_log_loss", "accuracy"),
        default="neg_log_loss",
        help="by which cross-validation chooses the radii of RLR and DRLR (default: neg_log_loss)",
    )
    add(
        "--mnist-cv-every",
        type=count,
        default=MNIST_CV_EVERY,
        metavar="N",
        help=f"on MNIST, cross-validate in every Nth trial and keep its radii (default: {MNIST_CV_EVERY})",
    )


def _datasets(names: Iterable[str], args: argparse.Namespace) -> list[RealData]:
    """The data sets that load. Each of the others gets a note."""
    from ..experiments.paper.real_data import load

    datasets = []
    for name in dict.fromkeys(names):
        try:
            datasets.append(
                load(name, args.data_dir, args.kappa, args.norm, not args.no_intercept, args.scale)
            )
        except InputError as error:
            note(f"Leaving out {name}. {error}")
    return datasets


def _plan(asked: Sequence[str], args: argparse.Namespace) -> dict[str, Callable[[Runner], Outcome]]:
    """Those of the experiments asked for that have data."""
    from ..experiments.paper import experiment1, experiment2, experiment3, table1, timings

    case = _datasets([args.case_study] if "experiment3" in asked else [], args)
    datasets = _datasets((args.datasets or TABLE1) if "table1" in asked else [], args)
    steps: dict[str, Callable[[Runner], Outcome]] = {
        "experiment1": lambda runner: experiment1.run(runner, args.kappa),
        "experiment2": lambda runner: experiment2.run(runner, args.kappa),
        "experiment3": lambda runner: experiment3.run(runner, case[0], args.radius or CLASSIFIER_RADIUS),
        "table1": lambda runner: table1.run(runner, datasets, args.scoring, args.mnist_cv_every, args.radius),
        "timings": timings.run,
    }
    data = {"experiment3": case, "table1": datasets}
    return {name: steps[name] for name in asked if data.get(name, True)}


def run(args: argparse.Namespace) -> None:
    if args.trials > MOST_TRIALS:
        raise InputError(f"--trials is limited to {MOST_TRIALS:,}; the paper ran {TRIALS}.")
    if args.radius == math.inf:
        raise InputError("--radius must be finite.")
    if args.data_dir is not None and not args.data_dir.is_dir():
        raise InputError(f"--data-dir {args.data_dir} is not a folder.")
    asked = EXPERIMENTS if args.experiment == "all" else (args.experiment,)
    if (args.radius or args.scale != "none") and not {"table1", "experiment3"} & set(asked):
        raise InputError("--scale and --radius apply to table1 and experiment3 only.")
    check_outputs(args.output / f"{name}.{kind}" for name in asked for kind in ("csv", "png", "json"))

    from ..experiments.paper.outcome import publish
    from ..experiments.paper.trials import Runner

    plan = _plan(asked, args)
    if not plan:
        raise InputError("None of the data sets could be loaded, so there is nothing to run.")
    settings = {name: getattr(args, name) for name in SETTINGS}
    failures = []
    for name, step in plan.items():
        runner = Runner(args.output / "trials", args.trials, args.seed, args.jobs or -1)
        try:
            lines = publish(name, step(runner), runner, settings, args.output)
        except SolveError as error:
            failures.append(f"{name} did not finish. {error}")
            continue
        print(name, *lines, "", sep="\n", flush=True)
        note(f"Wrote {args.output / name}.png and the tables beside it.")
        if not all(fit["ipopt_agrees"] for fit in runner.checked):
            failures.append(f"IPOPT did not confirm every fit that it solved again: see {name}_ipopt.csv.")
    if failures:
        raise SolveError("\n".join(failures))
