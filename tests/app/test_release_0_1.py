"""Built directories, runs, labels and submissions that release 0.1.0 wrote."""

import csv
import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from mmgr_app.building import write_built_directory
from mmgr_app.leaderboard import views
from mmgr_app.leaderboard.ranking import build_boards
from mmgr_app.leaderboard.store import SubmissionStore
from mmgr_app.report.page import write_report
from mmgr_app.review.agreement import build_agreement_tables
from mmgr_app.review.labels import load_labels
from mmgr_app.review.session import ReviewSession
from mmgr_app.submission.catalog import Catalog
from mmgr_app.submission.entry import read_entry
from mmgr_core.run.directory import RunDirectory
from mmgr_dataset import MmgrError
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_metrics import get_gate, load
from mmgr_metrics.score_files import load_scored_run
from tests.app.test_submission import rewrite_archive

SECRET = "dummy-credential-0001"
ONE_CLUSTER_UPPER_BOUND = pytest.approx(0.975)  # For no pass in a single independent trial.


@pytest.fixture(autouse=True)
def released_directory(tmp_path, monkeypatch):
    """The built directory, in a working directory that is a copy of the fixtures."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / "fixtures/release_0_1", tmp_path / "work"))
    monkeypatch.setattr("mmgr_core.redaction._registered_secrets", set())
    return BuiltDirectory(Path("mmgr"))


def create_store(built_directory, directory="submissions"):
    return SubmissionStore(
        Path(directory), Catalog.from_built_directory(built_directory), lambda tasks: built_directory
    )


def contains_secret(path):
    if path.is_dir():
        return any(map(contains_secret, path.iterdir()))
    if path.suffix != ".zip":
        return SECRET.encode() in path.read_bytes()
    with ZipFile(path) as archive:
        return any(SECRET.encode() in archive.read(name) for name in archive.namelist())


def test_built_directory_has_revision_1_and_clusters(released_directory):
    assert {released_directory.get_revision(task) for task in released_directory.tasks} == {1}
    cluster_ids = {
        task: list(released_directory.read_cluster_ids(task).values()) for task in released_directory.tasks
    }
    assert {task: (len(ids), len(set(ids))) for task, ids in cluster_ids.items()} == {
        "maze": (0, 0),
        "sudoku": (0, 0),
        "arc": (3, 2),
        "top_down_nav": (4, 1),
    }


def test_evaluate_modules_score_released_rows(released_directory):
    import evaluate

    rows = list(released_directory.iter_rows("maze"))
    answers = [Path("runs/oracle/maze", row["id"], "0.txt").read_text() for row in rows]
    assert evaluate.load("mmgr/maze_gate").compute(predictions=answers, references=rows)["score"] == 1
    house_rows = list(released_directory.iter_rows("top_down_nav"))
    result = load("top_down_nav").compute(predictions=[None] * 4, references=house_rows)
    assert result["interval_high"] == ONE_CLUSTER_UPPER_BOUND


@pytest.mark.parametrize(("name", "expected_score"), [("oracle", 1), ("video", 0)])
def test_cached_rows_are_scored_again(mmgr, name, expected_score):
    assert mmgr("score", f"runs/{name}", "--workers", 1)[0] == 0
    run = load_scored_run(Path("runs", name))
    assert all(score.scorer_version == str(get_gate(score.task).version) != "1" for score in run.scores)
    assert {(task.score.value, task.score.upper) for task in run.summary.tasks.values()} == {
        (expected_score, expected_score)
    }
    assert len(load_labels(run)) == (7 if name == "oracle" else 0)


def test_scores_open_in_report_and_review(released_directory):
    for name in ("oracle", "cheat", "video", "keyed"):
        run = load_scored_run(Path("runs", name))
        page = write_report(run, released_directory).read_text()
        assert "An earlier scorer version" in page and SECRET not in page
    run = load_scored_run(Path("runs/oracle"))
    queue = ReviewSession(run, released_directory, run.scores).list_items("fixture")
    assert len(queue) == 7 and all(item["criteria"] for item in queue)
    assert len(build_agreement_tables(run)) == 3


def test_comparison_pairs_only_equal_scorer_versions(mmgr):
    def read_differences():
        assert mmgr("report", "runs/oracle", "runs/cheat")[0] == 0
        rows = csv.DictReader(Path("comparison/comparison.csv").read_text().splitlines())
        return {row["value"] or row["note"] for row in rows if row["column"] == "Difference"}

    assert read_differences() == {"100.0"}
    mmgr("score", "runs/cheat", "--workers", 1)
    assert read_differences() == {"not comparable"}
    assert "Run `mmgr score` on the run again" in Path("comparison/comparison.html").read_text()


def test_submissions_rank_with_clusters_and_without_secrets(released_directory):
    store = create_store(released_directory)
    store.list_entries()
    store.rescoring_queue.join()
    entries = {entry.name: entry for entry in store.list_entries()}
    assert len(entries) == 3 and not store.rejected_files
    boards = build_boards("arc", entries.values())
    assert [(board.keys[0].scorer_version, board.ranked_entries[0].entry.name) for board in boards] == [
        (str(get_gate("arc").version), "oracle"),
        ("1", "cheat"),
    ]
    keyed = entries["model.py:generate"]
    assert keyed.results["top_down_nav"].summary.score.high == ONE_CLUSTER_UPPER_BOUND
    for entry in entries.values():
        assert all(SECRET not in views.render_details(store, entry.id, task) for task in entry.results)
    assert "The service rejected [redacted]" in views.render_details(store, keyed.id, "top_down_nav")


def test_operator_issues_token_for_released_entry(released_directory, mmgr):
    Path("submissions/oracle.zip").unlink()  # It has outputs, which would be scored again.
    store = create_store(released_directory)
    entry = next(entry for entry in store.list_entries() if entry.name == "cheat")
    assert store.add_submission(entry.path, "0" * 64).token_hash is None
    assert "has no entry 'cheat'" in mmgr("leaderboard", "--new-token", "cheat")[0]
    revoked_token, token = (mmgr("leaderboard", "--new-token", entry.id)[1] for _ in range(2))
    with pytest.raises(MmgrError, match="No entry has this token"):
        store.withdraw_entry(revoked_token)
    assert store.rename_entry(token, "renamed").submitted_at == entry.submitted_at
    store.withdraw_entry(token)
    assert not Path("submissions/cheat.zip").exists() and len(store.list_entries()) == 1


def test_upload_is_stored_without_its_secret(released_directory):
    upload, store = Path("submissions/keyed.zip"), create_store(released_directory, "board")
    entry = store.add_submission(upload)
    assert contains_secret(upload) and not contains_secret(entry.path)
    assert store.add_submission(upload).id == entry.id and len(store.list_entries()) == 1


@pytest.mark.parametrize("is_scored_again", [False, True])
def test_submit_publishes_no_stored_secret(mmgr, is_scored_again):
    if is_scored_again:
        assert mmgr("score", "runs/keyed", "--workers", 1)[0] == 0
        summary = load_scored_run(Path("runs/keyed")).summary
        assert summary.tasks["top_down_nav"].score.high == ONE_CLUSTER_UPPER_BOUND
        assert not contains_secret(Path("runs/keyed/scores"))
    status, printed = mmgr("submit", "runs/keyed", "--notes", f"Made with {SECRET}")
    assert status == 0 and '"api_key": "[redacted]", "max_tokens": 64' in printed
    assert SECRET not in printed and not contains_secret(Path("submission.zip"))


def test_forged_cluster_ids_are_refused(released_directory):
    def split_clusters(rows, **_):
        for row in rows:
            row["cluster"] = row["id"] if row["task"] == "top_down_nav" else None

    with pytest.raises(MmgrError, match="its cluster should be"):
        read_entry(
            rewrite_archive(Path("submissions/keyed.zip"), split_clusters),
            Catalog.from_built_directory(released_directory),
        )


def test_resume_with_rotated_key_redacts_stored_key(mmgr, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("model.py").write_text(
        "from PIL import Image\n"
        "def generate(prompt, picture, seed, api_key, max_tokens):\n"
        "    return Image.new('RGB', (64, 64))\n"
    )
    run = Path("runs/keyed")
    earlier_outputs = {path: path.read_bytes() for path in run.glob("maze/*/*")}
    options = "maze top_down_nav --modality image --set api_key=dummy-rotated --set max_tokens=64"
    assert contains_secret(run)
    command = ["generate", "model.py:generate", *options.split(), "--out", run]
    assert "sha256:3480ebf8caca generated the outputs" in mmgr(*command)[0]
    assert mmgr(*command, "--same-model")[0] == 0
    assert len(list(run.glob("top_down_nav/*/0.png"))) == 4 and not contains_secret(run)
    assert all(path.read_bytes() == content for path, content in earlier_outputs.items())
    assert (
        RunDirectory(run).load_manifest().settings["max_tokens"] == 64
        and len(load_scored_run(run).scores) == 6
    )


def test_rebuild_keeps_the_editions_that_runs_need(mmgr, built):
    current = BuiltDirectory(built)
    for _ in range(2):
        assert not write_built_directory(
            Path("mmgr"), {task: current.iter_rows(task) for task in current.tasks}, seed=0
        )
    rebuilt = BuiltDirectory(Path("mmgr"))
    (previous,) = rebuilt.list_previous_builds()
    assert (rebuilt.get_revision("maze"), previous.get_revision("maze")) == (2, 1)
    shutil.copytree("runs/oracle/maze", "runs/undeclared/maze")
    for command in (
        "score runs/undeclared --workers 1",
        "generate oracle maze --modality text --out runs/oracle",
        "submit runs/oracle",
        "score runs/oracle --workers 1",
    ):
        assert mmgr(*command.split())[0].endswith(f"add --data {previous.path}")
        assert mmgr(*command.split(), "--data", previous.path)[0] == 0


def test_blind_rates_apply_only_to_the_current_revision_and_scorer(mmgr, monkeypatch, tmp_path):
    rates = {task: {"text": {"blind": 0.037, "chance": 0.012}} for task in ("maze", "sudoku")}
    (tmp_path / "rates.json").write_text(json.dumps(rates))
    monkeypatch.setattr("mmgr_metrics.blind_rates.RATES_PATH", tmp_path / "rates.json")

    def list_tasks_with_rates():
        lines = mmgr("score", "runs/cheat", "--workers", 1)[1].splitlines()
        return [line.split()[0] for line in lines if " 3.7 " in line]

    assert "blind 3.7" not in mmgr("report", "runs/cheat")[1]
    assert list_tasks_with_rates() == ["sudoku"]
    index_path = Path("mmgr/mmgr-build.json")
    index_path.write_text(index_path.read_text().replace('"built"', '"imported"'))
    assert BuiltDirectory(Path("mmgr")).get_revision("sudoku") is None
