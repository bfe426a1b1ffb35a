import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pyomo.environ as pyo
import pytest

from pyomo_drlr import InputError, SolveError, analyse
from pyomo_drlr.cli import solve
from pyomo_drlr.cli.main import COMMANDS, main
from pyomo_drlr.support.files import atomic_path

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "pyomo_drlr"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def fail_with(error, monkeypatch):
    def run(args):
        raise error

    monkeypatch.delenv("PYOMO_DRLR_TRACEBACK", raising=False)
    monkeypatch.setattr(solve, "run", run)
    return main(["solve", "--data", "x"])


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_numerical_library(command):
    arguments = [sys.executable, "-X", "importtime", *COMMAND[1:], *command.split(), "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "scipy", "pandas", "pyomo", "sklearn", "matplotlib"}
    assert done.stdout.startswith(f"usage: pyomo-drlr {command}")


@pytest.mark.parametrize("name", ["solve", "benchmark", "reproduce"])
def test_a_script_is_its_subcommand(name):
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / f"{name}.py", "--oops"], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert f"pyomo-drlr {name} --help" in done.stderr


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"pyomo-drlr {version('pyomo-drlr')}\n"


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("bad \x1b[2J"), 2, "error: bad \\x1b[2J"),
        (SolveError("unproved"), 1, "error: unproved"),
        (MemoryError(), 1, "Out of memory"),
        (PermissionError(13, "Permission denied", "a.csv"), 2, "a.csv: Permission denied"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (ZeroDivisionError("oh"), 1, "Unexpected ZeroDivisionError: oh"),
    ],
)
def test_a_failure_is_a_short_message_and_a_status(error, status, message, monkeypatch, capsys):
    assert fail_with(error, monkeypatch) == status
    out, err = capsys.readouterr()
    assert not out
    assert message in err
    assert len(err.splitlines()) <= 2


@posix
@pytest.mark.parametrize(("closed", "status"), [("stdout", 141), ("stderr", 0)])
def test_a_closed_pipe_is_quiet_and_the_model_is_still_saved(closed, status, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    flags = "solve --data ionosphere.csv --radius 0.1 --kappa 1 --solver native --save m.json"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    done = subprocess.run([*COMMAND, *flags.split()], cwd=tmp_path, text=True, **streams)
    os.close(writer)
    assert done.returncode == status
    assert done.stderr.endswith("Saved the model to m.json.\n") if status else "Fit: optimal" in done.stdout
    assert (tmp_path / "m.json").exists()


@posix
def test_termination_while_a_file_is_written_leaves_no_scratch(tmp_path, monkeypatch):
    def run(args):
        with atomic_path(tmp_path / "out") as scratch:
            scratch.write_text("half")
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(solve, "run", run)
    before = signal.getsignal(signal.SIGTERM)
    assert main(["solve", "--data", "x"]) == 143
    assert not list(tmp_path.iterdir())
    assert signal.getsignal(signal.SIGTERM) == before


def test_ctrl_c_that_python_wraps_in_another_error_is_still_ctrl_c(monkeypatch):
    error = ImportError("initialization failed")
    error.__context__ = KeyboardInterrupt()
    assert fail_with(error, monkeypatch) == 130


def test_ctrl_c_while_a_model_is_built_logs_nothing(monkeypatch, caplog):
    def rule(model):
        raise KeyboardInterrupt

    def run(args):
        pyo.ConcreteModel().limit = pyo.Constraint(rule=rule)

    monkeypatch.setattr(solve, "run", run)
    assert main(["solve", "--data", "x"]) == 130
    assert not caplog.records


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_inside_ipopt_leaves_nothing(stop, tmp_path):
    slow = "--solver-option mu_linear_decrease_factor=0.99 mu_superlinear_decrease_power=1.0001"
    flags = f"solve --data ionosphere.csv --radius 0.01 --kappa 1 --tee --save m.json {slow}".split()
    with subprocess.Popen(
        [*COMMAND, *flags],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("iter"))
        process.send_signal(stop)
        rest = process.stderr.read()
    assert process.returncode == 128 + stop
    assert rest.endswith("Interrupted.\n")
    assert "Traceback" not in rest
    assert not list(tmp_path.iterdir())


def test_redirected_results_are_utf8_whatever_the_locale(tmp_path):
    frame = pd.DataFrame({"x": [0, 1, 2, 3], "y": ["否", "否", "是", "是"]})
    analyse(frame, radius=0.1, kappa=5, solver="native", risk_solver="native").model.save(tmp_path / "m.json")
    frame.to_csv(tmp_path / "new.csv", index=False)
    done = subprocess.run(
        [*COMMAND, "predict", "--model", "m.json", "--data", "new.csv"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "LC_ALL": "C"},
        capture_output=True,
    )
    assert [line[0] for line in done.stdout.decode().splitlines()[1:]] == list(frame["y"])
