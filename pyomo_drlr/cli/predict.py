"""``pyomo-drlr predict``: apply a saved model to new rows."""

from __future__ import annotations

import argparse
import sys

from ..experiments.datasets.bundled import locate
from ..support.files import atomic_path, check_outputs
from .arguments import SEVERAL, path, threshold
from .console import note
from .table_options import add_reading_arguments, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=path, required=True, metavar="MODEL.json", help="a file from solve --save"
    )
    parser.add_argument("--data", required=True, metavar="FILE", help="the rows to score")
    parser.add_argument(
        "--output", type=path, metavar="FILE.csv", help="where to write (default: standard output)"
    )
    parser.add_argument("--keep", metavar="COLUMN", help="columns to copy unchanged, such as ids", **SEVERAL)
    parser.add_argument(
        "--threshold",
        type=threshold,
        metavar="P",
        help="predict the positive class above this probability (default: the model's)",
    )
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ..support.wording import counted, listed, quoted
    from ..tables.sample import class_sizes
    from ..tables.schema import features_of
    from ..workflows.drift_advice import drift_advice
    from ..workflows.predictions import decided, write_predictions
    from ..workflows.saved_model import load_model

    data, where = locate(args.data)
    check_outputs([args.output], [args.model, data])
    model = load_model(args.model).with_threshold(args.threshold)
    table = model.schema.read(data, model.encoding, keep=args.keep, **reading_options(args))
    features = features_of(table, model.encoding)
    scores = model.decision_function(features)
    read = f"Read {counted(len(scores), 'row')} ({table.description})."
    empty = f"Scored although empty: {table.frame.index.name} {listed(table.blank)}." if table.blank else None
    advice = drift_advice(model, features)
    for message in filter(None, [where, read, empty, *table.notes, *model.notes(features), advice]):
        note(message)
    label, codes = model.schema.label, decided(scores, model.decision)
    if args.output is None:
        write_predictions(sys.stdout, label, codes, scores, table.verbatim)
    else:
        with atomic_path(args.output) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            write_predictions(file, label, codes, scores, table.verbatim)
    counts = [int((codes == code).sum()) for code in range(len(label.spellings))]
    if label.positive is None:
        note(f"The prediction is the likeliest of {class_sizes(label.spellings, counts)}.")
    else:
        note(
            f"The probability is that of {quoted(label.positive)}, which is predicted for "
            f"{counted(counts[1], 'row')}: those above {model.threshold:.4g}."
        )
