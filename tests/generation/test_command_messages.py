"""Messages name the variable, the file or the option that the user needs."""

import errno
import os
import shlex
import shutil

import pytest

OPTIONS = "maze --modality text --samples 1 --limit 2"


def test_inherited_rank_variables_are_named(generate, out, data, tmp_path, monkeypatch, capsys):
    from mmgr_app.commands.score import run_score

    generate("static", OPTIONS)
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    run_score(out, data, workers=1)
    message = capsys.readouterr().err
    assert "No scores or report are written" in message and "RANK=1 and WORLD_SIZE=2" in message
    for model, option in (("static", ""), ("static", "--dry-run"), ("gemini-3.8-flash", "")):
        assert "unset WORLD_SIZE" in generate(model, f"{OPTIONS} {option}", out=tmp_path / model).output


def test_demo_refuses_a_launcher_before_it_builds(mmgr, tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "unset WORLD_SIZE" in mmgr("demo", "--out", tmp_path / "demo")[0]
    assert not (tmp_path / "demo").exists()


def test_plan_names_the_tasks_that_the_build_lacks(generate, data):
    output = generate("static", "--dry-run").output
    assert f"{data} lacks arc, math, " in output and f"physical_concepts --out {data}`" in output
    assert "lacks" not in generate("static", "maze --dry-run").output


def test_hints_keep_the_data_option(generate, mmgr, out, data, tmp_path, monkeypatch):
    spaced_data = shutil.copytree(data, tmp_path / "my data")
    command = shlex.join(["mmgr", "score", str(out), "--data", str(spaced_data)])
    assert f"Next: {command}\n" in generate("static", OPTIONS, data=spaced_data).output
    for name in ("report", "view", "review", "submit"):
        assert f"`{command}`" in mmgr(name, out, "--data", spaced_data)[0]
    monkeypatch.chdir(tmp_path)
    spaced_data.rename("mmgr")
    assert f"Next: mmgr score {out}\n" in generate("static", OPTIONS, data="mmgr").output


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"generate static {OPTIONS} --out new", "new/run.json"),
        (f"generate static {OPTIONS} --out new", ".0.json"),
        (f"generate static {OPTIONS} --out new", "/0.txt"),
        ("score run --workers 1", "scores/verified.jsonl"),
        ("score run --workers 1", "run/report.html"),
        ("report run", "comparison.csv"),
        ("submit run", "submission.zip"),
    ],
)
def test_failed_write_names_its_file(generate, mmgr, data, tmp_path, monkeypatch, command, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mmgr").symlink_to(data)
    if command.startswith(("score", "report", "submit")):
        generate("static", OPTIONS)
    if command.startswith(("report", "submit")):
        mmgr("score", "run", "--workers", 1)

    def fail_fsync_of_file(descriptor):
        if any(tmp_path.rglob(f".*{name.rpartition('/')[2]}.*.partial")):
            raise OSError(errno.EFBIG, "File too large")

    monkeypatch.setattr(os, "fsync", fail_fsync_of_file)
    message = mmgr(*command.split())[0]
    assert message.startswith("mmgr: File too large: ") and message.endswith(name)
