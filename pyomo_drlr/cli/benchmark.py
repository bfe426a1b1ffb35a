"""``pyomo-drlr benchmark``: time solvers against each other."""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..experiments.benchmark.cases import PRESETS, VARIANTS, Case
from ..support.errors import InputError
from ..support.files import check_outputs
from .arguments import count, non_negative, norm, option, positive
from .console import note

if TYPE_CHECKING:
    from ..experiments.benchmark.contenders import Contender

BALL: dict[str, Any] = {"radius": 0.01, "kappa": 1.0, "norm": 2.0}
BOOLEANS = {"True": True, "False": False}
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
        help="sizes to generate (1000x10, 1000x10-correlated), ionosphere, wdbc, wine, digits, "
        "mnist-4v9[-ROWS], or files",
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
    cases.add_argument(
        "--variant", nargs="+", choices=VARIANTS, metavar="NAME", help=f"one or more of {', '.join(VARIANTS)}"
    )
    add = parser.add_argument_group("measurement").add_argument
    add(
        "--solvers",
        nargs="+",
        action="extend",
        metavar="[LABEL=]NAME[,KEY=VALUE...]",
        help="any solver of the solve command, also as NAME:path or NAME:cold for 20 radii and as NAME:risk "
        "for the risk bounds; or the peers clarabel, ecos, rounds, sklearn, literal and dro. Each can have "
        "a label and options, as in adaptive=ipopt,mu_strategy=adaptive. "
        "Ratios are to the first (default: the preset's)",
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
        help="for the tables and figures (default: results)",
    )
    add(
        "--reuse",
        nargs="*",
        metavar="NAME",
        help="keep the results that DIR already has for these labels, or for all, and measure only the rest",
    )


def _cases(args: argparse.Namespace) -> list[Case]:
    listed = [Case(data, **BALL) for data in args.data] if args.data else PRESETS[args.preset].cases
    axes = [*BALL, "variant"]
    return list(
        dict.fromkeys(
            replace(case, **dict(zip(axes, values, strict=True)))
            for case in listed
            for values in product(*(getattr(args, name) or [getattr(case, name)] for name in axes))
        )
    )


def _contender(text: str) -> Contender:
    """[LABEL=]NAME[,KEY=VALUE...]"""
    from ..experiments.benchmark.contenders import Contender

    head, *settings = text.split(",")
    alias, _, name = head.rpartition("=")
    try:
        options = {key: BOOLEANS.get(value, value) for key, value in map(option, settings)}
    except argparse.ArgumentTypeError as error:
        raise InputError(f"Each option in --solvers {text!r} {error}. Put spaces between solvers.") from None
    return Contender(name.strip(), options, alias.strip())


def _contenders(args: argparse.Namespace) -> list[Contender]:
    by_label: dict[str, Contender] = {}
    for contender in map(_contender, args.solvers or PRESETS[args.preset].solvers):
        contender.version()  # refuses one that is unknown or not installed
        if by_label.setdefault(contender.label, contender).setting != contender.setting:
            raise InputError(f"Two solvers have the label {contender.label!r}. Give each its own.")
    return list(by_label.values())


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

    from ..experiments.benchmark import outputs, samples
    from ..experiments.benchmark.records import read_records, write_records
    from ..experiments.benchmark.runner import conditions, run_case
    from ..experiments.benchmark.worker import Protocol

    contenders, cases = _contenders(args), _usable(_cases(args), args)
    check_outputs((args.output / name for name in outputs.FILES), cases.values())
    limit = args.memory_limit * 1e9 if args.memory_limit else MEMORY_SHARE * psutil.virtual_memory().available
    protocol = Protocol(args.tol, args.repeats, args.time_limit, limit, args.threads)
    load = partial(samples.load, data_dir=args.data_dir, target=args.target)

    csv_path = args.output / outputs.RECORDS
    done = {(r.case, r.solver): r for r in ([] if args.reuse is None else read_records(csv_path))}

    def reusable(case: Case, contender: Contender) -> bool:
        record = done.get((case, contender.label))
        asked = not args.reuse or contender.label in args.reuse
        return (
            asked and record is not None and conditions(contender, protocol).items() <= vars(record).items()
        )

    for number, case in enumerate(cases, 1):
        if pending := [contender for contender in contenders if not reusable(case, contender)]:
            note(f"[{number}/{len(cases)}] {case}")
            for record in run_case(case, load, pending, protocol):
                done[case, record.solver] = record
                write_records(list(done.values()), csv_path)
                note(f"  {record.solver}: " + (f"{record.seconds:.3g} s" if record.ok else record.reason))

    records = [done[case, contender.label] for case in cases for contender in contenders]
    print(outputs.write_outputs(records, protocol, args.output))
    note(f"Wrote {', '.join(outputs.FILES)} in {args.output}.")
