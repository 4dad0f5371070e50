"""The three protocols, through the command and the evaluate modules."""

import json

import pytest

import mmgr_metrics
from mmgr_app.building import write_built_directory
from mmgr_core.media.write import Video, write_output
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.registry import get_task
from mmgr_dataset.rows import get_row_image, make_row
from mmgr_metrics.score_files import load_scored_run
from tests.loopback import KEY, Loopback, make_error_reply, make_gemini_reply, make_judge_reply

pytestmark = pytest.mark.usefixtures("in_process_scoring")

JUDGE = "gemini-3.8-flash"
# It fails every maze, passes ARC and Math, and misreads the Math answer.
CONTRADICTING_RESPONSE = make_judge_reply({"cross_wall": True}, answer="5")
VERDICTS = {
    "verified": {"maze": (True, "rules"), "arc": (False, "rules"), "math": (False, "rules+judge")},
    "paper": {"maze": (True, "rules"), "arc": (True, "judge"), "math": (True, "judge")},
    "judge": {"maze": (False, "judge"), "arc": (True, "judge"), "math": (True, "judge")},
}
REQUEST_COUNTS = {"verified": 2, "paper": 2, "judge": 3}


@pytest.fixture(scope="module")
def dataset_directory(built, tmp_path_factory):
    arc, sports = get_task("arc"), get_task("sports")
    maze = next(BuiltDirectory(built).iter_rows("maze"))
    math = make_row(
        get_task("math"),
        "sum",
        difficulty="easy",
        axes={"source": "gsm8k", "tier": None, "category": None, "diagram_dropped": False},
        reference={"problem": "Add 2 and 2.", "answer": "4"},
        prompt_fields={"problem": "Add 2 and 2."},
    )
    rows = {
        "maze": [maze],
        "arc": arc.list_jobs(0, None)[0]()[:1],
        "math": [{**math, "image": maze["image"]}],
        "sports": sports.list_jobs(0, None)[0]()[:4],
    }
    path = tmp_path_factory.mktemp("protocols") / "mmgr"
    assert not write_built_directory(path, rows, seed=0)
    return BuiltDirectory(path)


@pytest.fixture
def image_outputs(dataset_directory, tmp_path):
    """The solved maze, and the other two inputs given back."""
    columns = {"maze": "solution_image", "arc": "image", "math": "image"}
    rows = {task: next(dataset_directory.iter_rows(task)) for task in columns}
    return {
        task: (row, write_output(get_row_image(row, columns[task]), tmp_path / "run" / task / row["id"]))
        for task, row in rows.items()
    }


@pytest.fixture
def score_clips(dataset_directory, frames, tmp_path, mmgr):
    for index, row in enumerate(dataset_directory.iter_rows("sports")):
        write_output(Video(frames[index:], 24, "ultrafast"), tmp_path / "sports" / row["id"])
    return lambda *options: mmgr(
        "score", tmp_path, "--data", dataset_directory.path, "--workers", 1, *options
    )


@pytest.mark.parametrize("protocol", VERDICTS)
def test_score_command_applies_the_protocol(dataset_directory, image_outputs, tmp_path, mmgr, protocol):
    run = tmp_path / "run"
    with Loopback(CONTRADICTING_RESPONSE) as server:
        for _ in range(2):
            status, _ = mmgr(
                "score", run, "--data", dataset_directory.path, "--protocol", protocol, "--judge", JUDGE
            )
            assert (status, len(server.requests)) == (0, REQUEST_COUNTS[protocol])
    scored = load_scored_run(run, f"{protocol}.{JUDGE}")
    assert {score.task: (score.passed, score.scorer) for score in scored.scores} == VERDICTS[protocol]
    assert not any(KEY.encode() in path.read_bytes() for path in run.rglob("*") if path.is_file())


@pytest.mark.parametrize("protocol", VERDICTS)
def test_evaluate_module_applies_the_protocol(image_outputs, tmp_path, protocol):
    with Loopback(CONTRADICTING_RESPONSE) as server:
        for task, (row, path) in [*image_outputs.items()] * 2:
            gate = mmgr_metrics.load(task, cache_dir=str(tmp_path / "cache"))
            result = gate.compute(predictions=[path], references=[row], protocol=protocol, judge=JUDGE)
            assert (result["score"], gate.scores[0].scorer) == VERDICTS[protocol][task]
    assert len(server.requests) == REQUEST_COUNTS[protocol]


def test_scoring_resumes_after_invalid_key_blocked_response_and_cost_limit(score_clips, tmp_path):
    def get_statuses():
        return sorted(score.status for score in load_scored_run(tmp_path, f"verified.{JUDGE}").scores)

    with Loopback(make_error_reply(400, "API key not valid.")) as server:
        assert "Name a judge" in score_clips()[1]
        assert not server.requests
        assert "Check GEMINI_API_KEY" in score_clips("--judge", JUDGE)[0]
        assert len(server.requests) == 1
    with Loopback(make_gemini_reply(blocked="SAFETY"), make_judge_reply(tokens=(0, 16_000))) as server:
        status, stdout = score_clips("--judge", JUDGE, "--max-cost", 0.3)
        assert (status, get_statuses()) == (0, ["judge_error", "scored", "scored", "undecided"])
        assert "2 verdicts are open" in stdout
        summary = json.loads((tmp_path / f"scores/verified.{JUDGE}.summary.json").read_text())
        assert [summary["tasks"]["sports"]["score"][end] for end in ("value", "upper")] == [0.5, 1]
        assert score_clips("--judge", JUDGE)[0] == 0
        assert (get_statuses(), len(server.requests)) == (["scored"] * 4, 5)


def test_panel_reuses_cached_responses_and_reports_split_votes(score_clips, tmp_path):
    def respond(request):
        return make_judge_reply({"motion_quality": JUDGE not in request.path})(request)

    with Loopback(respond) as server:
        score_clips("--judge", JUDGE)
        assert not any(score.passed for score in load_scored_run(tmp_path).scores)
        _, stdout = score_clips(
            "--judge", JUDGE, "--judge", "vertex:gemini-4-carbon", "--judge", "openai:vlm"
        )
    assert len(server.requests) == 12
    assert "The judges split on 4 of them." in stdout
    assert all(score.passed for score in load_scored_run(tmp_path).scores)
