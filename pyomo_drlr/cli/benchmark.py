"""``pyomo-drlr benchmark``: time solvers against each other."""

from __future__ import annotations

import argparse
from functools import partial
from itertools import product
from pathlib import Path

from ..experiments.benchmark.cases import PRESETS, Case
from ..experiments.machine import describe
from ..support.errors import InputError
from ..support.files import atomic_path, check_outputs
from .arguments import count, non_negative, norm, positive
from .console import note

BALL = {"radius": 0.01, "kappa": 1.0, "norm": 2.0}
MEMORY_SHARE = 0.6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cases = parser.add_argument_group("cases")
    which = cases.add_mutually_exclusive_group()
    which.add_argument(
        "--preset", choices=PRESETS, default="quick", help="a named list of cases (default: quick)"
    )
    which.add_argument(
        "--data",
        nargs="+",
        action="extend",
        help="sizes to generate (1000x10, 1000x10-correlated), ionosphere, wdbc, mnist-4v9[-ROWS], or files",
    )
    cases.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="a folder under which to look for the files"
    )
    cases.add_argument(
        "--target", metavar="COLUMN", help="the label of your files (default: the last column)"
    )
    for name, kind in (("radius", non_negative), ("kappa", positive), ("norm", norm)):
        text = f"one or more (default: the preset's, else {BALL[name]:g})"
        cases.add_argument(f"--{name}", nargs="+", type=kind, metavar=name[0].upper(), help=text)
    add = parser.add_argument_group("measurement").add_argument
    add(
        "--solvers",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="any solver of the solve command, also as NAME:path or NAME:cold for 20 radii; or the peers "
        "clarabel, ecos, sklearn, literal and dro. Ratios are to the first (default: the preset's)",
    )
    add("--repeats", type=count, default=5, metavar="N", help="runs per solve, fewer past 5 s (default: 5)")
    add("--time-limit", type=positive, default=60.0, metavar="SECONDS", help="per solve (default: 60)")
    add(
        "--memory-limit",
        type=positive,
        metavar="GB",
        help="per solve (default: three fifths of what is free)",
    )
    add("--tol", type=positive, default=1e-6, help="the gap that a result must reach (default: 1e-6)")
    add("--threads", type=count, metavar="N", help="BLAS threads (default: as the environment has it)")
    add = parser.add_argument_group("output").add_argument
    add(
        "--output",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="for benchmark.txt, .csv and .png (default: results)",
    )
    add(
        "--reuse",
        nargs="*",
        metavar="NAME",
        help="keep the results that DIR already has for these solvers, or for all, and measure only the rest",
    )


def _cases(args: argparse.Namespace) -> list[Case]:
    listed = [Case(data, **BALL) for data in args.data] if args.data else PRESETS[args.preset].cases
    return list(
        dict.fromkeys(
            Case(case.data, *ball)
            for case in listed
            for ball in product(*(getattr(args, name) or [getattr(case, name)] for name in BALL))
        )
    )


def _usable(cases: list[Case], args: argparse.Namespace) -> dict[Case, Path | None]:
    """Each case with its file. A preset runs without the files that are missing; named data are required."""
    from ..experiments.benchmark.samples import find

    files = {}
    for case in cases:
        try:
            files[case] = find(case.data, args.data_dir)
        except InputError:
            if args.data:
                raise
            note(f"Leaving out {case.data}: name the folder that holds its file with --data-dir.")
    return files


def run(args: argparse.Namespace) -> None:
    import psutil

    from ..experiments.benchmark import contenders, samples
    from ..experiments.benchmark.chart import write_chart
    from ..experiments.benchmark.records import Options, read_records, write_records
    from ..experiments.benchmark.runner import run_case
    from ..experiments.benchmark.summary import summarise

    solvers = list(dict.fromkeys(args.solvers or PRESETS[args.preset].solvers))
    for name in solvers:
        contenders.check(name)
    cases = _usable(_cases(args), args)
    text_path, csv_path, chart_path = (args.output / f"benchmark.{kind}" for kind in ("txt", "csv", "png"))
    check_outputs([text_path, csv_path, chart_path], cases.values())
    limit = args.memory_limit * 1e9 if args.memory_limit else MEMORY_SHARE * psutil.virtual_memory().available
    options = Options(args.tol, args.repeats, args.time_limit, limit, args.threads)
    load = partial(samples.load, data_dir=args.data_dir, target=args.target)

    done = {(r.case, r.solver): r for r in ([] if args.reuse is None else read_records(csv_path))}
    kept = {(case, name) for case, name in done if not args.reuse or name in args.reuse}
    for number, case in enumerate(cases, 1):
        if pending := [name for name in solvers if (case, name) not in kept]:
            note(f"[{number}/{len(cases)}] {case}")
            for record in run_case(case, load, pending, options):
                done[case, record.solver] = record
                write_records(list(done.values()), csv_path)
                note(f"  {record.solver}: " + (f"{record.seconds:.3g} s" if record.ok else record.reason))

    records = [done[key] for key in product(cases, solvers)]
    text = (
        f"{describe()}; gap {args.tol:g}, time limit {args.time_limit:g} s\n\n{summarise(records, solvers)}"
    )
    with atomic_path(text_path) as scratch:
        scratch.write_text(f"{text}\n", encoding="utf-8")
    write_chart(records, solvers, args.time_limit, chart_path)
    print(text)
    note(f"Wrote {text_path}, {csv_path.name} and {chart_path.name}.")
