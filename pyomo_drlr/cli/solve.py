"""``pyomo-drlr solve``: fit a robust classifier to a table."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..experiments.datasets.bundled import IONOSPHERE, locate
from ..support.errors import InputError
from ..support.files import check_outputs
from . import arguments as kind
from .console import note, print_json, stdout_to_stderr
from .model_options import add_cost_arguments, add_decision_arguments, add_kappa_argument
from .table_options import add_label_arguments, add_reading_arguments, label_options, reading_options

if TYPE_CHECKING:
    from ..workflows.analysis.result import Analysis

SLOW_EXPORT_ROWS = 10_000
# The flags that ``analyse`` takes under the same names. One that is not given is left to its default there.
SETTINGS = (
    *("weights", "groups", "scale", "radius", "kappa", "norm", "fit_intercept"),
    *("costs", "frozen", "exact_categories", "increasing", "decreasing", "threshold", "error_costs"),
    *("confidence", "out_of_fold", "folds", "seed", "n_jobs"),
    *("solver", "risk_solver", "tee", "tol", "time_limit", "paper", "solution"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (--data FILE | --paper) [options]"
    add = parser.add_argument_group("data").add_argument
    add(
        "--data",
        metavar="FILE",
        help="delimited text, xlsx, Parquet, ARFF or LIBSVM; ionosphere.csv is bundled",
    )
    add("--test", metavar="FILE", help="held-out rows, on which to score the fit beside LR and RLR")
    add(
        "--adapt-to",
        metavar="FILE",
        help="rows that the model will score; it leans less on the columns that have drifted in them "
        "(labels are not read)",
    )
    add("--weights", metavar="COLUMN", help="a column of row weights")
    add("--groups", metavar="COLUMN", help="a column of ids; rows that share one stay in the same fold")
    add_label_arguments(parser)

    add = parser.add_argument_group("the model").add_argument
    add(
        "--paper",
        action="store_true",
        help="the paper's setting, with (2), (3), (7) and (10) timed beside its times: Ionosphere, radius "
        "0.003, kappa 1, norm 1, no scaling, no intercept, IPOPT and HiGHS; other flags override these",
    )
    add(
        "--radius",
        type=kind.radius_or_rule,
        metavar="R|cv|reliable",
        help="how far the data may shift; reliable is the smallest whose objective bounds the loss on new "
        "data at --confidence (default: cv, by cross-validation)",
    )
    add_kappa_argument(add, kind.kappa_or_rule, "K|inf|cv|CLASS=K", " (default: cv)")
    add(
        "--norm",
        type=kind.norm,
        metavar="1|2|inf",
        help="measures moves of the features (default: 2)",
    )
    add(
        "--intercept",
        dest="fit_intercept",
        action=argparse.BooleanOptionalAction,
        help="whether to fit one (default: yes; the paper has none)",
    )
    add(
        "--scale",
        choices=("standard", "none"),
        help="of the features (default: standard)",
    )
    add_cost_arguments(add)
    add("--exact-categories", action="store_true", help="let a category change whole, never by a fraction")
    add("--increasing", metavar="COLUMN", help="the probability may only rise with these", **kind.SEVERAL)
    add("--decreasing", metavar="COLUMN", help="the probability may only fall with these", **kind.SEVERAL)
    add_decision_arguments(parser, "0.5")

    add = parser.add_argument_group("resampling").add_argument
    add(
        "--confidence",
        type=kind.probability,
        metavar="P",
        help="give bounds for new data and intervals for the odds ratios, such as at 0.95",
    )
    add(
        "--out-of-fold",
        action=argparse.BooleanOptionalAction,
        help="without --test, whether to validate by refits, or only on the training rows (default: yes)",
    )
    add("--folds", type=kind.folds, default=5, metavar="N", help="of the cross-validation (default: 5)")
    add("--seed", type=kind.seed, default=0, metavar="N", help="of the folds (default: 0)")
    add(
        "--jobs",
        dest="n_jobs",
        type=kind.jobs,
        metavar="N",
        help="parallel workers, -1 for one per core (default: 1)",
    )
    add("--scheduler", metavar="ADDRESS", help="run the fits on this Dask scheduler's workers")

    add = parser.add_argument_group("solvers").add_argument
    add(
        "--solver",
        metavar="NAME",
        help="ipopt, cyipopt, native, or any that Pyomo knows (default: ipopt; native on large data)",
    )
    add(
        "--risk-solver",
        metavar="NAME",
        help="highs, native, or any LP solver that Pyomo knows (default: highs; native on large data)",
    )
    add(
        "--solver-option",
        nargs="+",
        action="extend",
        default=[],
        type=kind.option,
        metavar="KEY=VALUE",
        help="options of --solver",
    )
    add(
        "--tol",
        type=kind.tolerance,
        default=1e-6,
        help="the largest gap that counts as optimal (default: 1e-6)",
    )
    add(
        "--solution",
        type=kind.path,
        metavar="FILE.sol",
        help="certify and report another solver's answer to --export; repeat that command's other flags",
    )
    add("--time-limit", type=kind.positive, metavar="SECONDS", help="for the final fit, and for each risk LP")
    add("--tee", action="store_true", help="show the solvers' logs on standard error")

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    add(
        "--top", type=kind.count, default=12, metavar="N", help="how many coefficients to print (default: 12)"
    )
    add("--save", type=kind.path, metavar="MODEL.json", help="write the model, for predict and audit")
    add("--report", type=kind.path, metavar="FILE.html", help="write a self-contained page with plots")
    add("--export", type=kind.path, metavar="DIR", help="write the Pyomo models as .nl, .lp and .mps files")
    add(
        "--print-model",
        nargs="?",
        const="brief",
        choices=("brief", "full"),
        help="print the Pyomo model: each component once, or in full (with --json, on standard error)",
    )
    add_reading_arguments(parser)


def _input(name: str) -> Path:
    path, where = locate(name)
    if where:
        note(where)
    return path


def _check_outputs(args: argparse.Namespace, inputs: list[Path | None]) -> None:
    outputs = [args.save, args.report]
    if args.export:
        from ..formulations.export import export_paths

        outputs += export_paths(args.export)
    check_outputs(outputs, inputs)


def _write(analysis: Analysis, args: argparse.Namespace) -> None:
    if args.save:
        analysis.model.save(args.save)
        note(f"Saved the model to {args.save}.")
    if args.export:
        from ..solvers.export import export_models

        if analysis.problem.n_rows > SLOW_EXPORT_ROWS:
            note("Writing the Pyomo models, which at this size takes far longer than the fit.")
        model = analysis.model
        paths = export_models(
            analysis.problem,
            args.export,
            model.coef,
            model.intercept - model.decision.cutoff,
            encoder=model.encoding,
        )
        names = ", ".join(path.name for path in paths)
        note(f"Exported problems {analysis.solution.equation} and (10) to {args.export}: {names}.")
    if args.report:
        from ..report.html import write_report

        write_report(analysis, args.report)
        note(f"Wrote the report to {args.report}.")


def _print(analysis: Analysis, args: argparse.Namespace) -> None:
    if args.print_model:
        from ..formulations.listing import model_text
        from ..formulations.training import build_model

        text = model_text(build_model(analysis.problem), full=args.print_model == "full")
        (note if args.json else print)(text)
    if args.json:
        for message in (*analysis.solution.notes, *analysis.warnings):
            note(message)
        print_json(analysis.to_dict())
    else:
        from ..report.terminal import render

        print(render(analysis, args.top))


def run(args: argparse.Namespace) -> None:
    if args.data is None and not args.paper:
        raise InputError("--data is required: name a table, such as the bundled ionosphere.csv.")
    data = _input(IONOSPHERE.name if args.data is None else args.data)
    test = None if args.test is None else _input(args.test)
    new_rows = None if args.adapt_to is None else _input(args.adapt_to)
    _check_outputs(args, [data, test, new_rows, args.solution])
    if args.scheduler and args.n_jobs:
        raise InputError("--jobs counts local workers, and --scheduler uses a cluster's. Give one of them.")

    from ..support.parallel import dask_cluster
    from ..workflows.analysis.steps import analyse

    with stdout_to_stderr(), dask_cluster(args.scheduler):
        analysis = analyse(
            data,
            test,
            adapt_to=new_rows,
            notify=note,
            read=reading_options(args),
            solver_options=dict(args.solver_option) or None,
            progress=True,
            with_path=bool(args.report),
            with_model=bool(args.export or args.print_model),
            **label_options(args),
            **{name: value for name in SETTINGS if (value := getattr(args, name)) is not None},
        )
    _write(analysis, args)  # before printing, since a reader such as head may close the pipe
    _print(analysis, args)
