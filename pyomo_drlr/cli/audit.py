"""``pyomo-drlr audit``: stress-test a saved model on new labelled rows."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import arguments
from .console import note, print_json
from .model_options import add_cost_arguments, add_decision_arguments, add_kappa_argument
from .table_options import add_reading_arguments, reading_options

if TYPE_CHECKING:
    from ..workflows.auditing import Audit

# The flags that ``audit`` takes under the same names.
SETTINGS = ("radius", "kappa", "norm", "costs", "frozen", "exact_categories", "threshold", "error_costs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=arguments.path, required=True, metavar="MODEL.json", help="a file from solve --save"
    )
    parser.add_argument("--data", required=True, metavar="FILE", help="rows with the model's label column")
    parser.add_argument(
        "--weights", metavar="COLUMN", help="a column of row weights (default: that of the training)"
    )
    parser.add_argument("--by", metavar="COLUMN", help="also score each site, period or other value of it")
    add = parser.add_argument_group("the adversary (by default that of the model's training)").add_argument
    add("--radius", type=arguments.non_negative, metavar="R", help="how far the rows may move, on average")
    add_kappa_argument(add, arguments.positive, "K|inf|CLASS=K")
    add("--norm", type=arguments.norm, metavar="1|2|inf", help="the norm that measures moves")
    add_cost_arguments(add)
    add(
        "--exact-categories",
        action=argparse.BooleanOptionalAction,
        help="whether a category changes whole, or by fractions as in a default fit (default: whole)",
    )
    add_decision_arguments(parser, "the model's")
    add = parser.add_argument_group("output").add_argument
    add(
        "--error",
        type=arguments.rate,
        nargs="+",
        action="extend",
        metavar="RATE",
        help="find the smallest radius that pushes the error to each rate, such as 0.25",
    )
    add("--report", type=arguments.path, metavar="FILE.html", help="write a self-contained page with plots")
    add(
        "--plot",
        type=arguments.path,
        metavar="FILE.png",
        help="draw the risk curve and the attacked rows (also .svg or .pdf)",
    )
    add("--json", action="store_true", help="print one JSON object instead of text")
    add_reading_arguments(parser)


def _plot(result: Audit, path: Path) -> None:
    from ..report.figures import new_figure, save_figure
    from ..report.plots import plot_risk_curve, plot_worst_case

    figure, (left, right) = new_figure(1, 2)
    radius, marks = result.problem.radius, {one.noun: one.distance for one in result.drifts}
    plot_risk_curve(result.curve, left, radius=radius, marks=marks, weighted=result.performance.weighted)
    plot_worst_case(result.worst_error, right)
    save_figure(figure, path, dpi=120)


def run(args: argparse.Namespace) -> None:
    from ..experiments.datasets.bundled import locate
    from ..support.files import check_outputs

    path, where = locate(args.data)
    check_outputs([args.report, args.plot], [args.model, path])
    if args.plot is not None:
        from ..report.figures import check_picture_name

        check_picture_name(args.plot)
    if where:
        note(where)

    from ..report.audit_text import audit_text
    from ..workflows.auditing import audit

    settings = {name: getattr(args, name) for name in (*SETTINGS, "by")}
    result = audit(
        args.model, path, sample_weight=args.weights, errors=args.error, **settings, **reading_options(args)
    )
    for message in result.notes:
        note(message)
    if args.plot is not None:
        _plot(result, args.plot)
        note(f"Wrote the picture to {args.plot}.")
    if args.report is not None:
        from ..report.html import write_report

        write_report(result, args.report, source=path.name)
        note(f"Wrote the report to {args.report}.")
    if args.json:
        for message in result.warnings:
            note(message)
        print_json(result.to_dict())
    else:
        print(audit_text(result))
