"""`--prompts`, and built directories whose prompts were edited."""

from types import SimpleNamespace

import pytest

from mmgr_app.leaderboard.ranking import build_boards
from mmgr_app.report.comparison import Comparison
from mmgr_app.submission.catalog import Catalog
from mmgr_app.submission.entry import read_entry
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import ExpectedTask, RunManifest
from mmgr_dataset import MmgrError, get_task
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.short_prompts import name_prompt_tracks
from mmgr_generators.prompts import check_templates_state_problems, load_prompt_templates
from mmgr_metrics.score_files import load_scored_run
from tests.generation.runs import copy_with_edited_prompts, read_outputs

OPTIONS = "maze sudoku --modality text --samples 1"


@pytest.fixture
def echo_model(tmp_path):
    (tmp_path / "echo.py").write_text("def generate(prompt, image, seed):\n    return prompt\n")
    return tmp_path / "echo.py"


@pytest.fixture
def prompts_file(tmp_path):
    path = tmp_path / "prompts.yaml"
    path.write_text(
        "default: $prompt Win $$5.\nsudoku:\n  video: Unused.\n  text: |\n    ${size}x$size:\n    $grid\n"
    )
    return path


def test_templates_are_rendered_sent_and_recorded(generate, echo_model, prompts_file, out, data):
    assert generate(echo_model, OPTIONS, "--prompts", prompts_file).status == 0
    contents, directory = read_outputs(out), RunDirectory(out)
    for row in BuiltDirectory(data).iter_rows("maze"):
        assert contents[f"maze/{row['id']}/0.txt"].decode() == f"{row['prompt_text']} Win $5."
    for row in BuiltDirectory(data).iter_rows("sudoku"):
        heading, *grid = contents[f"sudoku/{row['id']}/0.txt"].decode().splitlines()
        assert heading == f"{row['size']}x{row['size']}:"
        assert len(grid) == row["size"] and "\n".join(grid) in row["prompt_text"]
    assert {record.prompt.encode() for record in directory.load_records()} == set(contents.values())
    assert directory.load_manifest().tasks["maze"].prompt_template == "$prompt Win $$5."

    assert "--prompts differs" in generate(echo_model, OPTIONS).output
    prompts_file.write_text("default: Other.")
    assert "--prompts differs" in generate(echo_model, OPTIONS, "--prompts", prompts_file).output


def test_other_prompts_are_ranked_apart(generate, mmgr, echo_model, prompts_file, tmp_path, data):
    prompts_file.write_text("maze: Solve it.")
    for name, options in {"standard": [], "custom": ["--prompts", prompts_file]}.items():
        generate(echo_model, OPTIONS, *options, out=tmp_path / name)
        assert mmgr("score", tmp_path / name, "--data", data)[0] == 0
    comparison = Comparison([load_scored_run(tmp_path / name) for name in ("standard", "custom")])
    (table,) = (table for table in comparison.build_tables() if table.name == "differences")
    assert [row.cells[0].note for row in table.rows] == ["not comparable", "not told apart"]
    assert "other prompts" in (tmp_path / "custom" / "report.html").read_text()
    assert mmgr("submit", tmp_path / "custom", "--data", data, "--out", tmp_path / "entry.zip")[0] == 0
    catalog = Catalog.from_built_directory(BuiltDirectory(data))
    assert "other prompts" in read_entry(tmp_path / "entry.zip", catalog).deviations


def test_edited_directory_loses_its_edition(generate, mmgr, echo_model, out, data, tmp_path):
    edited = copy_with_edited_prompts(data, tmp_path / "edited")
    assert "edited after the build" in generate(echo_model, OPTIONS, data=edited).output
    tasks, original = RunDirectory(out).load_manifest().tasks, BuiltDirectory(data)
    assert tasks["maze"].edition != original.get_edition("maze")
    assert tasks["sudoku"].edition == original.get_edition("sudoku")
    assert "The run is for maze edition" in mmgr("score", out, "--data", data)[0]
    assert mmgr("score", out, "--data", edited)[0] == 0
    assert load_scored_run(out).summary.tasks["maze"].edition == tasks["maze"].edition


def test_released_run_on_edited_rows_is_not_resumed(generate, out, data, tmp_path):
    edited = copy_with_edited_prompts(data, tmp_path / "edited")
    tasks = {"maze": ExpectedTask(edition=BuiltDirectory(data).get_edition("maze"))}
    manifest = RunManifest(model="static", modality="text", samples=1, tasks=tasks, baseline=True)
    manifest.save(out / "run.json")
    result = generate("static", OPTIONS, data=edited)
    assert result.status == 1 and "its rows were edited after the build" in result.output
    assert RunDirectory(out).load_manifest() == manifest and not read_outputs(out)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("prompts.yaml", "Maze: 'Go #1 🟩'"),
        ("prompts.yaml", "\ufeff# Note\r\nmaze: |\r\n  Go #1 🟩\r\n"),
        ("prompts.json", '{\n\t"maze": {"text": "Go #1 \\ud83d\\udfe9"}\n}'),
    ],
)
def test_equivalent_files_give_the_same_template(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert load_prompt_templates(tmp_path / name, "text") == {"maze": "Go #1 🟩"}


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"Solve it.", "must map task names"),
        (b"mazes: Go.", "line 1: 'mazes' is not one of"),
        (b"maze: Go.\nmaze: Stop.", "line 2: maze has two templates"),
        (b"maze:", "nonempty string"),
        (b"maze: null", "nonempty string"),
        (b"maze: Use color #00f.", "as a comment"),
        (b"maze: Win $5.", "Write $$"),
        (
            b"maze: Go to $exit.",
            "has only $wall_color, $corridor_color, $agent, $goal, $blocks, $markers, $prompt",
        ),
        (b"maze: End with Answer: U", "cannot be read"),
        (b"maze: {prompt}", "starts with { in quotes"),
        (b"maze: {prompt} Think.", "single quotes or a | block"),
        (b"maze: '%s Think.'", "line 1: %s would be sent as it is. Write $prompt"),
        (b"maze: '{} Think.'", "{} would be sent as it is"),
        (b"maze: '{0} Think.'", "{0} would be sent as it is"),
        (b"maze: '{question} Think.'", "{question} would be sent as it is"),
        (b"maze: <prompt> Think.", "<prompt> would be sent as it is"),
        (b"maze: '[PROMPT] Think.'", "[PROMPT] would be sent as it is"),
        (b"sudoku: $prompt It has {size} rows.", "{size} would be sent as it is. Write $size"),
        (rb"maze: '{prompt} Use \boxed{{}}.'", "single or double braces"),
        (rb'maze: "$prompt 2 \times 3"', r"\times starts with a tab"),
        (rb'maze: "$prompt a \neq b"', r"\neq starts with a newline"),
        (rb'maze: "$prompt \text{a}"', r"\text starts with a tab"),
        (rb'maze: "$prompt \sqrt{2}"', "Double each backslash"),
        (rb'maze: "$prompt \0"', "control character"),
        (b"default: Think step by step.", "gives the model no task"),
        (b"maze: {video: Go.}", "no text template for maze"),
        ("maze: Go.".encode("utf-16"), "not UTF-8"),
    ],
)
def test_invalid_file_is_rejected_before_any_output(generate, prompts_file, out, content, expected_message):
    prompts_file.write_bytes(content)
    result = generate("static", OPTIONS, "--prompts", prompts_file)
    assert result.status == 1 and expected_message in result.output and not out.exists()


@pytest.mark.parametrize(
    ("text", "expected_template"),
    [
        ("{prompt} Think.", "$prompt Think."),
        ("{{prompt}} Think.", "$prompt Think."),
        ("{{ Prompt }} Think.", "$prompt Think."),
        ("%(prompt)s Think.", "$prompt Think."),
        ("Fill {size}x{size}: {grid}", "Fill ${size}x$size: $grid"),
        (r"{prompt} Use \\boxed{answer}.", r"$prompt Use \boxed{answer}."),
        (r"$prompt Use \boxed{}.", r"$prompt Use \boxed{}."),
        (r"$prompt \frac{size}{2} \rho \beta \right)", r"$prompt \frac{size}{2} \rho \beta \right)"),
        (r"$prompt \\times \\neq \\boxed{grid} x^{0}", r"$prompt \times \neq \boxed{grid} x^{0}"),
        (r"$prompt\nnext\tthen\r\nEnd", "$prompt\nnext\tthen\r\nEnd"),
        ("$prompt Be 100% sure of {answer}, in {1, 2}.", "$prompt Be 100% sure of {answer}, in {1, 2}."),
        ("<prompt>$prompt</prompt>", "<prompt>$prompt</prompt>"),
    ],
)
@pytest.mark.parametrize("name", ["prompts.json", "prompts.yaml"])
def test_placeholders_and_latex_are_read_as_meant(tmp_path, name, text, expected_template):
    (tmp_path / name).write_text(f'{{"sudoku": "{text}"}}')
    assert load_prompt_templates(tmp_path / name, "text") == {"sudoku": expected_template}


@pytest.mark.parametrize("command", [r"\times", r"\neq", r"\sqrt", r"\underline"])
def test_ambiguous_or_invalid_json_escape_is_quoted(tmp_path, command):
    (tmp_path / "prompts.json").write_text(f'{{"math": "$prompt a {command} b"}}')
    with pytest.raises(MmgrError, match=rf"\{command}.*Double each backslash"):
        load_prompt_templates(tmp_path / "prompts.json", "text")


def test_template_must_hold_what_no_image_shows(generate, echo_model, prompts_file):
    prompts_file.write_text("default: Make it real.")
    assert (
        "sports template gives the model no task"
        in generate(echo_model, "sports --prompts", prompts_file).output
    )
    assert "maze has no placeholder" in generate("static", "maze --dry-run --prompts", prompts_file).output
    axes = {"marked": {"goal_type": "color_mark"}, "described": {"goal_type": "description"}}
    data = SimpleNamespace(read_axes=lambda task: axes)
    assert check_templates_state_problems(data, {"slag": "Go to $goal."}, {"slag": list(axes)}) == []
    assert len(check_templates_state_problems(data, {"slag": "Go to the mark."}, {"slag": ["marked"]})) == 1
    with pytest.raises(MmgrError, match="does not say where to go"):
        check_templates_state_problems(data, {"slag": "Go to the mark."}, {"slag": list(axes)})


def test_short_prompts_are_a_named_track(generate, mmgr, data, tmp_path):
    entries, catalog = [], Catalog.from_built_directory(BuiltDirectory(data))
    for name, options in {"standard": "", "short": "--prompts short"}.items():
        run = tmp_path / name
        assert generate("static", f"maze --modality image --samples 1 {options}", out=run).status == 0
        assert ("short prompts" in mmgr("score", run, "--data", data, "--workers", 1)[1]) == bool(options)
        assert mmgr("submit", run, "--data", data, "--out", run / "entry.zip")[0] == 0
        entries.append(read_entry(run / "entry.zip", catalog))
    for record in RunDirectory(run).load_records():
        assert record.prompt.startswith("A block maze. Black blocks") and "the red square" in record.prompt
    assert [board.deviations for board in build_boards("maze", entries)] == [
        ["1 sample"],
        ["1 sample", "short prompts"],
    ]
    assert "short prompts" in (run / "report.html").read_text()
    assert "--prompts differs" in generate("static", "maze --modality image", out=run).output
    assert name_prompt_tracks({"maze": "0123", "absent": "4567"}, "image") == {
        "maze": "0123",
        "absent": "4567",
    }


def test_task_without_a_short_prompt_is_skipped_unless_it_declares_one(
    generate, echo_model, out, monkeypatch
):
    result = generate(echo_model, OPTIONS, "--prompts", "short")
    assert result.status == 1 and "Skipping maze: it has no short text prompt" in result.output
    monkeypatch.setattr(type(get_task("sudoku")), "short_prompts", {"text": "Size $size."}, raising=False)
    result = generate(echo_model, OPTIONS, "--prompts", "short")
    assert "Skipping maze" in result.output and "Short prompts for sudoku" in result.output
    assert set(read_outputs(out).values()) <= {b"Size 4.", b"Size 9."} and len(read_outputs(out)) == 6
