"""``pyomo-drlr study``: measure accuracy with and without a shift, the guarantee's coverage, or cost."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .arguments import count, jobs, seed


def _samples(files: list[str]) -> dict[str, Any]:
    from ..tables.labelling import label_table
    from ..tables.reading.dispatch import read_table

    samples = {}
    for given in files:
        path, _, target = (given, "", "") if Path(given).exists() else given.partition("=")
        name = given if Path(path).name in samples else Path(path).name
        samples[name] = label_table(read_table(path), target or None)
    return samples


def _accuracy(args: argparse.Namespace) -> Iterable[Any]:
    from ..experiments.studies.accuracy import study

    return study(_samples(args.files), args.sizes, args.splits, args.seed, args.jobs)


def _shift(args: argparse.Namespace) -> Iterable[Any]:
    from ..experiments.studies.shift import read_domains, study

    return study(read_domains(args.data), args.sizes, args.draws, args.seed, args.jobs)


def _coverage(args: argparse.Namespace) -> Iterable[Any]:
    from ..experiments.studies.coverage import study

    return [study(args.sources, args.sizes, args.runs, args.seed, args.jobs)]


def _cost(args: argparse.Namespace) -> Iterable[Any]:
    from ..experiments.studies.cost import study

    return [study(args.rows, args.repeats, args.seed, list(_samples(args.files).items()))]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    studies = parser.add_subparsers(title="studies", metavar="STUDY", required=True)

    def add_study(name: str, tables: Any, summary: str, sizes: list[int]) -> argparse.ArgumentParser:
        study = studies.add_parser(name, help=summary, allow_abbrev=False)
        study.set_defaults(tables=tables)
        study.add_argument("--seed", type=seed, default=1, help="of the random draws (default: 1)")
        if sizes:
            text = f"training rows (default: {' '.join(map(str, sizes))})"
            study.add_argument("--sizes", nargs="+", type=count, default=sizes, metavar="N", help=text)
            study.add_argument("--jobs", type=jobs, metavar="N", help="workers; -1 is one per core")
        return study

    add = add_study(
        "accuracy", _accuracy, "test log-loss beside LogisticRegressionCV", [100, 500]
    ).add_argument
    add("files", nargs="+", metavar="FILE[=TARGET]", help="a table, and its label column")
    add("--splits", type=count, default=20, metavar="N", help="per table and size (default: 20)")
    add = add_study("shift", _shift, "test log-loss at new sites and times", [400, 3000]).add_argument
    text = "tables with the columns domain and label, or folders of them; see docs/drift.md"
    add("--data", nargs="+", required=True, metavar="PATH", help=text)
    add("--draws", type=count, default=3, metavar="N", help="per domain and size (default: 3)")
    add = add_study(
        "coverage", _coverage, "how often a guarantee at 95%% holds", [50, 200, 1000]
    ).add_argument
    add("--sources", nargs="+", metavar="NAME", help="some of the simulated sources (default: all)")
    add("--runs", type=count, default=200, metavar="N", help="per source and size (default: 200)")
    add = add_study("cost", _cost, "the time of the default fit beside LogisticRegressionCV", []).add_argument
    add("files", nargs="*", metavar="FILE[=TARGET]", help="further tables, and their label columns")
    add(
        "--rows",
        type=count,
        default=20_000,
        metavar="N",
        help="of the tall case, 1000 or more (default: 20000)",
    )
    add("--repeats", type=count, default=3, metavar="N", help="of which the fastest counts (default: 3)")


def run(args: argparse.Namespace) -> None:
    for table in args.tables(args):
        print(table.reset_index().to_string(index=False, na_rep="", float_format="{:.3f}".format), end="\n\n")
