import argparse
import importlib
import re
from pathlib import Path

import pytest

import pyomo_drlr
from pyomo_drlr.cli.flags import as_flag
from pyomo_drlr.cli.main import COMMANDS

PACKAGE = Path(pyomo_drlr.__file__).parent
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
    for path in PACKAGE.rglob("*")
    if path.suffix in (".py", ".html") and not path.is_relative_to(PACKAGE / "cli")
}
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


@pytest.fixture(scope="module")
def flags():
    found = set()
    for name in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"pyomo_drlr.cli.{name}").add_arguments(parser)
        found |= set(re.findall(FLAG, parser.format_help()))
    return found


@pytest.mark.parametrize(
    ("keyword", "value", "typed"),
    [
        ("risk_solver", "native", "--risk-solver native"),
        ("fit_intercept", False, "--no-intercept"),
        ("drop", ["a b", "$c"], "--drop 'a b' '$c'"),
        ("solver_options", {"max_iter": 5}, "--solver-option max_iter=5"),
        ("n_jobs", None, "--jobs"),
    ],
)
def test_a_keyword_is_spelled_as_it_is_typed(keyword, value, typed):
    assert as_flag(keyword, value) == typed


def test_no_source_outside_the_command_line_spells_a_flag(flags):
    spelled = {name: flags.intersection(re.findall(FLAG, text)) for name, text in SOURCES.items()}
    assert {name: found for name, found in spelled.items() if found} == {}
