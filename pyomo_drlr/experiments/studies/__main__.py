"""``python -m pyomo_drlr.experiments.studies {accuracy,coverage,cost}`` prints a study's tables."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...support.errors import DRLRError


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def _accuracy(args: argparse.Namespace) -> Iterable[Any]:
    from ...tables.labelling import label_table
    from ...tables.reading.dispatch import read_table
    from .accuracy import study

    samples = {}
    for given in args.files:
        path, _, target = (given, "", "") if Path(given).exists() else given.partition("=")
        samples[Path(path).name] = label_table(read_table(path), target or None)
    return study(samples, args.sizes, args.splits, args.seed, args.jobs)


def _coverage(args: argparse.Namespace) -> Iterable[Any]:
    from .coverage import study

    return [study(args.sources, args.sizes, args.runs, args.seed, args.jobs)]


def _cost(args: argparse.Namespace) -> Iterable[Any]:
    from .cost import study

    return [study(args.rows, args.repeats, args.seed)]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}")
    studies = parser.add_subparsers(required=True)
    accuracy = studies.add_parser("accuracy", help="test log-loss beside LogisticRegressionCV")
    accuracy.add_argument("files", nargs="+", metavar="FILE[=TARGET]", help="a table, and its label column")
    accuracy.add_argument("--sizes", nargs="+", type=_count, default=[100, 500], help="training rows")
    accuracy.add_argument("--splits", type=_count, default=20)
    coverage = studies.add_parser("coverage", help="how often a guarantee at 95%% holds in simulation")
    coverage.add_argument("--sources", nargs="+", help="the names of some of the simulated sources")
    coverage.add_argument("--sizes", nargs="+", type=_count, default=[50, 200, 1000], help="training rows")
    coverage.add_argument("--runs", type=_count, default=200)
    cost = studies.add_parser("cost", help="the time of cross-validation per candidate")
    cost.add_argument("--rows", type=_count, default=20_000, help="of the generated case")
    cost.add_argument("--repeats", type=_count, default=3)
    for study, run in ((accuracy, _accuracy), (coverage, _coverage), (cost, _cost)):
        study.add_argument("--seed", type=_count, default=1)
        study.set_defaults(run=run)
    for study in (accuracy, coverage):
        study.add_argument("--jobs", type=int, help="workers; -1 is one per core")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    try:
        for table in args.run(args):
            print(table.reset_index().to_string(index=False, float_format="{:.3f}".format), end="\n\n")
    except DRLRError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
