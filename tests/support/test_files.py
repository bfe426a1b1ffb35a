import os

import pytest

from pyomo_drlr import InputError
from pyomo_drlr.support.files import atomic_path, check_outputs


@pytest.mark.parametrize(("error", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, InputError)])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path, error, raised):
    target = tmp_path / "model.json"
    target.write_text("old")

    def write():
        with atomic_path(target) as scratch:
            scratch.write_text("half")
            raise error

    with pytest.raises(raised):
        write()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.json", "old")]


def test_files_written_together_arrive_together_in_a_new_folder(tmp_path):
    with atomic_path(tmp_path / "new" / "a.nl") as scratch:
        scratch.write_text("model")
        scratch.with_suffix(".row").write_text("names")
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["a.nl", "a.row"]


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (["data.csv"], "is an input"),
        (["link.csv"], "is an input"),
        (["."], "is a folder"),
        (["out", "./out"], "two outputs"),
        (["out/drlr.nl", "out"], "two outputs"),
        (["data.csv/out"], "Cannot write"),
    ],
)
def test_outputs_that_would_lose_data_are_refused(tmp_path, monkeypatch, outputs, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("rows")
    (tmp_path / "link.csv").hardlink_to("data.csv")
    with pytest.raises(InputError, match=cause):
        check_outputs(outputs, ["data.csv"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no /dev/stdout")
def test_writing_to_standard_output_keeps_the_log_behind_it(capfd):
    os.write(1, b"before ")
    with atomic_path("/dev/stdout") as scratch:
        scratch.write_text("model")
    os.write(1, b" after")
    assert capfd.readouterr().out == "before model after"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_mode_and_a_new_one_gets_the_usual(tmp_path, mode):
    for name in ("a.nl", "a.row", "usual"):
        (tmp_path / name).write_text("old")
    for name in ("a.nl", "a.row"):
        (tmp_path / name).chmod(mode)
    with atomic_path(tmp_path / "a.nl") as scratch:
        assert scratch.parent.stat().st_mode & 0o077 == 0  # nobody else can read it meanwhile
        for suffix in (".nl", ".row", ".col"):
            scratch.with_suffix(suffix).write_text("new")
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes["a.nl"] == modes["a.row"] == mode
    assert modes["a.col"] == modes["usual"]


def test_an_interrupted_write_leaves_no_new_folder(tmp_path):
    def write():
        with atomic_path(tmp_path / "new" / "deeper" / "a.nl") as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert not list(tmp_path.iterdir())
