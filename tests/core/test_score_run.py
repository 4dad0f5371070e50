import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mmgr_core.media.write import write_output
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.records import OutputRecord, SampleKey
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.tasks.maze import baselines
from mmgr_metrics.runs import scoring
from mmgr_metrics.runs.scoring import RunSettings, score_run
from mmgr_metrics.runs.worker import Scorer
from mmgr_metrics.score_files import load_scored_run


@pytest.fixture(scope="module")
def built_directory(built):
    return BuiltDirectory(built)


@pytest.fixture(scope="module")
def ids(built_directory):
    return list(built_directory.read_axes("maze"))


@pytest.fixture(scope="module")
def oracle_run(built_directory, tmp_path_factory):
    run = tmp_path_factory.mktemp("clips")
    for row in built_directory.iter_rows("maze"):
        video = baselines.draw_oracle(row, "video", random.Random(0))
        frames = (frame.convert("RGB").reduce(2) for frame in video.frames)  # Quicker to decode.
        write_output(replace(video, frames=frames), run / "maze" / row["id"])
    return run


@pytest.fixture
def run(oracle_run, tmp_path):
    return shutil.copytree(oracle_run, tmp_path / "mon modèle 1")


def count_rescored_outputs(run, built_directory, **settings):
    """Score `run`, and return the number of outputs that were not cached."""
    totals = [0]
    score_run(run, built_directory, RunSettings(**settings), lambda phase, done, total: totals.append(total))
    return totals[-1]


def count_journal_lines(run):
    return sum(path.read_bytes().count(b"\n") for path in run.glob("scores/cache/rows-*/*.jsonl"))


def test_each_invalid_file_gets_a_status_and_reason(mmgr, run, built, ids):
    files = [run / "maze" / f"{id_}.mp4" for id_ in ids]
    files[0].write_bytes(b"")
    files[1].write_bytes(files[1].read_bytes()[:2000])
    files[2].rename(run / "maze" / f"{ids[2]}x.mp4")
    files[3].unlink()
    OutputRecord(status="refused", reason="Blocked.").save(
        RunDirectory(run).get_record_path(SampleKey("maze", ids[3], 0))
    )
    files[4].rename(files[4].with_suffix(".png"))
    (run / "maze" / ".DS_Store").write_bytes(b"\0")
    status, stdout = mmgr("score", run, "--data", built)
    rows = [json.loads(line) for line in (run / "scores" / "verified.jsonl").read_text().splitlines()]
    assert status == 0 and "33.3" in stdout
    assert [row["status"] for row in rows] == [
        "unreadable",
        "unreadable",
        "missing",
        "refused",
        "scored",
        "scored",
    ]
    for row, cause in zip(rows, ["empty", "truncated", "misnamed", "Blocked"], strict=False):
        assert cause in row["reason"] and row["passed"] is False
    assert (run / "report.html").is_file()


@pytest.mark.usefixtures("in_process_scoring")
def test_only_changed_outputs_are_rescored(run, built_directory, ids, tmp_path):
    assert count_rescored_outputs(run, built_directory) == 6
    assert count_rescored_outputs(run, built_directory) == 0
    assert count_rescored_outputs(shutil.copytree(run, tmp_path / "copy"), built_directory) == 0
    shutil.copy2(run / "maze" / f"{ids[-1]}.mp4", run / "maze" / f"{ids[0]}.mp4")
    assert count_rescored_outputs(run, built_directory) == 1
    assert [score.passed for score in load_scored_run(run).scores] == [False] + [True] * 5


def test_scores_are_independent_of_workers_and_ranks(run, oracle_run, built_directory, tmp_path, monkeypatch):
    unsharded = score_run(run, built_directory, RunSettings(workers=2))
    sharded = shutil.copytree(oracle_run, tmp_path / "sharded")
    results = []
    for rank in ("1", "0"):
        monkeypatch.setenv("RANK", rank)
        monkeypatch.setenv("WORLD_SIZE", "2")
        results.append(score_run(sharded, built_directory, RunSettings(workers=1)))
    assert results[0] is None
    assert results[1].scores == unsharded.scores


@pytest.mark.usefixtures("in_process_scoring")
def test_only_present_marks_the_task_partial(run, built_directory, ids):
    (run / "maze" / f"{ids[0]}.mp4").unlink()
    whole, trial = (
        score_run(run, built_directory, RunSettings(only_present=only)).summary.tasks["maze"]
        for only in (False, True)
    )
    assert (whole.score.value, whole.partial) == (pytest.approx(5 / 6), False)
    assert (trial.score.value, trial.partial) == (1, True)


class FailingScorer(Scorer):
    def __call__(self, sample_key, path):
        if path.suffix == ".mov":
            os.kill(os.getpid(), signal.SIGKILL)
        if path.suffix == ".mkv":
            time.sleep(600)
        return super().__call__(sample_key, path)


def test_worker_crash_or_timeout_is_undecided_and_retried(run, built_directory, ids, monkeypatch):
    for id_, suffix in zip(ids, (".mov", ".mkv"), strict=False):
        (run / "maze" / f"{id_}.mp4").rename(run / "maze" / f"{id_}{suffix}")
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "Scorer", FailingScorer)
        scores = score_run(run, built_directory, RunSettings(timeout=10, workers=2)).scores
    assert [score.passed for score in scores] == [None, None, True, True, True, True]
    assert "died" in scores[0].reason and "more than 10 s" in scores[1].reason
    assert count_rescored_outputs(run, built_directory) == 2


class DeniedScorer(Scorer):
    def __call__(self, sample_key, path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def test_permission_error_is_undecided(run, built_directory, monkeypatch):
    monkeypatch.setattr(scoring, "Scorer", DeniedScorer)
    scores = score_run(run, built_directory, RunSettings(workers=1)).scores
    assert {(score.status, "Permission denied" in score.reason) for score in scores} == {("undecided", True)}


@pytest.mark.usefixtures("in_process_scoring")
def test_full_disk_preserves_previous_scores(mmgr, run, built, ids, monkeypatch):
    def write_until_disk_full(path, text, **_):
        path.write_bytes(text[:100].encode())
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    mmgr("score", run, "--data", built)
    before = load_scored_run(run)
    (run / "maze" / f"{ids[0]}.mp4").unlink()
    monkeypatch.setattr(Path, "write_text", write_until_disk_full)
    assert "No space left" in mmgr("score", run, "--data", built)[0]
    assert load_scored_run(run) == before
    assert not list(run.rglob("*.partial"))


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_scoring_resumes_in_concurrent_commands(run, built, built_directory, ids, stop_signal):
    for id_ in ids:
        for sample in range(1, 6):
            shutil.copy(run / "maze" / f"{id_}.mp4", run / "maze" / f"{id_}_{sample}.mp4")
    command = [sys.executable, "-m", "mmgr_app", "score", run, "--data", built, "--workers", "1"]
    first = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    while count_journal_lines(run) < 3 and first.poll() is None:
        time.sleep(0.005)
    first.send_signal(stop_signal)
    assert b"Traceback" not in first.communicate(timeout=60)[1]  # The pipe closes only once the workers end.
    journaled_count = count_journal_lines(run)
    assert 3 <= journaled_count < 36 and not (run / "scores" / "verified.jsonl").exists()
    other = subprocess.Popen(command)
    assert count_rescored_outputs(run, built_directory) <= 36 - journaled_count
    assert other.wait() == 0
    assert [score.passed for score in load_scored_run(run).scores] == [True] * 36


def test_check_prints_one_row(mmgr, run, built, ids):
    status, stdout = mmgr(
        "check", "maze", run / "maze" / f"{ids[0]}.mp4", "--id", ids[0], "--data", built, "--json"
    )
    assert status == 0 and json.loads(stdout)["passed"] is True
    assert mmgr("check", "maze", run / "maze" / f"{ids[1]}.mp4")[1].startswith("PASS")
    assert ids[0] in mmgr("check", "maze", "x.mp4", "--id", ids[0][:-1], "--data", built)[0]
    assert "--id" in mmgr("check", "arc", run / "maze" / f"{ids[0]}.mp4")[0]


def test_sigint_during_worker_startup_prints_no_traceback(run, built, tmp_path):
    # A spawned worker runs the main script again, under this name, before it does anything else.
    (tmp_path / "start.py").write_text("""
import os, signal, time
if __name__ == "__mp_main__":
    os.killpg(0, signal.SIGINT)
    time.sleep(60)
signal.signal(signal.SIGINT, signal.default_int_handler)
from mmgr_app.cli import main
main()
""")
    command = [sys.executable, tmp_path / "start.py", "score", run, "--data", built, "--workers", "1"]
    done = subprocess.run(command, capture_output=True, text=True, start_new_session=True, timeout=50)
    assert (done.returncode, done.stderr) == (130, "Stopped. Finished work is kept.\n")


@pytest.mark.usefixtures("in_process_scoring")
def test_single_open_verdict_message_is_singular(mmgr, built, ids, oracle_run, tmp_path):
    (tmp_path / "maze").mkdir()
    shutil.copy(oracle_run / "maze" / f"{ids[0]}.mp4", tmp_path / "maze")
    _, stdout = mmgr("score", tmp_path, "--data", built, "--protocol", "judge")
    assert f"1 verdict is open, maze/{ids[0]}.mp4" in stdout
