import errno
import os
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path
from textwrap import dedent, indent

import numpy as np
import pytest
from PIL import Image

from mmgr_core.files import hash_file
from mmgr_core.media.outputs import open_output
from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import RunManifest
from mmgr_core.run.ranks import Rank, get_current_rank
from mmgr_core.run.records import OutputRecord, SampleKey
from mmgr_dataset import MmgrError
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.rows import get_row_image
from mmgr_generators import EncodedFile, Generator, Result
from mmgr_generators.inputs import derive_seed, pad_image
from mmgr_generators.plan import Selection, plan_run
from mmgr_generators.run_writer import RunWriter
from mmgr_generators.runner import Listener
from mmgr_generators.session import execute_plan
from mmgr_generators.settings import parse_settings, parse_value_range
from mmgr_generators.source_hash import compute_source_version
from tests.generation.runs import (
    copy_with_edited_prompts,
    read_first_sampled_row,
    read_outputs,
    start_generate_process,
    wait_for_exit,
    wait_until,
)

TEXT_OPTIONS = "maze --modality text"


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Write a model file with the given function body. `model.list_seeds()` returns the seeds that it
    received.
    """
    monkeypatch.syspath_prepend(tmp_path)
    log = tmp_path / "calls"

    def write_model(body, parameters=""):
        header = f"import os, time\nimport numpy as np\n\ndef generate(prompt, image, seed{parameters}):\n"
        log_statement = f"    with open({str(log)!r}, 'a') as log: print(seed, file=log)\n"
        (tmp_path / "my_model.py").write_text(header + log_statement + indent(dedent(body), "    "))
        shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)
        return f"{tmp_path / 'my_model.py'}:generate"

    write_model.list_seeds = lambda: log.read_text().split() if log.exists() else []
    return write_model


def test_default_is_five_samples_with_distinct_seeds(generate, model, out):
    assert generate(model("return str(seed)"), TEXT_OPTIONS).status == 0
    manifest, contents = RunDirectory(out).load_manifest(), read_outputs(out)
    assert (manifest.model, manifest.samples, manifest.baseline) == ("my_model.py:generate", 5, False)
    assert manifest.tasks["maze"].ids is None and len(set(contents.values())) == 30
    assert {str(record.seed).encode() for record in RunDirectory(out).load_records()} == set(
        contents.values()
    )
    assert derive_seed(SampleKey("maze", "a", 0)) == 200574163  # Changing seeds would break resumed runs.


def test_limited_run_is_partial_and_can_be_extended(generate, model, out, data):
    name = model("return 'x'")
    generate(name, f"{TEXT_OPTIONS} --limit 2 --samples 1")
    assert RunDirectory(out).load_manifest().tasks["maze"].ids == BuiltDirectory(data).select_ids(
        "maze", limit=2
    )
    generate(name, TEXT_OPTIONS)
    assert RunDirectory(out).load_manifest().tasks["maze"].ids is None and len(read_outputs(out)) == 6
    generate(name, f"{TEXT_OPTIONS} --samples 2")
    assert len(read_outputs(out)) == len(model.list_seeds()) == 12
    assert "never shrinks" in generate(name, f"{TEXT_OPTIONS} --samples 1").output


def test_unsupported_tasks_are_skipped_with_a_message(generate, out):
    result = generate("oracle", "--modality text --samples 1 --where algorithm=dfs")
    assert "Skipping sports: it has no text form" in result.output and "Skipping sudoku" in result.output
    assert (
        list(RunDirectory(out).load_manifest().tasks) == ["maze"]
        and RunDirectory(out).load_manifest().baseline
    )
    assert "nothing to generate" in generate("oracle", "sports").output


@pytest.mark.parametrize("modality", ["video", "image", "text"])
@pytest.mark.parametrize(("baseline", "passes"), [("oracle", True), ("static", False), ("cheat", False)])
def test_only_the_oracle_passes(generate, out, data, modality, baseline, passes):
    from mmgr_metrics import score

    assert generate(baseline, f"maze --limit 1 --samples 1 --modality {modality}").status == 0
    (name,) = read_outputs(out)
    assert score(read_first_sampled_row(data), out / name).passed is passes


def test_resuming_with_another_model_setting_or_edition_is_rejected(generate, model, out, data, tmp_path):
    name = model("return 'x'", ", steps=1")
    generate(name, f"{TEXT_OPTIONS} --limit 1 --set steps=2")
    before = read_outputs(out), RunDirectory(out).load_manifest()
    other = copy_with_edited_prompts(data, tmp_path / "other")
    assert "model is 'my_model.py:generate'" in generate("oracle", TEXT_OPTIONS).output
    assert "'steps' is 2, and this command's is 3" in generate(name, f"{TEXT_OPTIONS} --set steps=3").output
    assert "modality is 'text'" in generate(name, "maze --set steps=2").output
    assert "holds edition" in generate(name, f"{TEXT_OPTIONS} --set steps=2", data=other).output
    assert (read_outputs(out), RunDirectory(out).load_manifest()) == before
    (out / "run.json").unlink()
    assert "no run.json" in generate(name, f"{TEXT_OPTIONS} --set steps=2").output


@pytest.mark.parametrize(
    ("body", "modality", "frames"),
    [
        ("return [image] * 3", "video", 3),
        ("return (image for _ in range(3))", "video", 3),
        ("return np.stack([np.asarray(image) / 255] * 3).transpose(0, 3, 1, 2)", "video", 3),
        ("return image", "image", 1),
        ("image.save(__file__ + '.png')\nreturn __file__ + '.png'", "image", 1),
    ],
)
def test_supported_return_types_are_stored(generate, model, out, data, body, modality, frames):
    result = generate(model(body), f"maze --limit 1 --samples 1 --modality {modality}")
    (name,) = read_outputs(out)
    decoded = [frame.to_rgb() for frame in open_output(out / name).iter_frames()]
    image = get_row_image(read_first_sampled_row(data))
    assert result.status == 0 and len(decoded) == frames
    assert np.abs(decoded[-1].astype(int) - image).mean() < 2


def test_function_is_imported_from_a_package(generate, out, tmp_path, monkeypatch):
    (tmp_path / "my_package").mkdir()
    (tmp_path / "my_package" / "__init__.py").write_text("ANSWER = 'x'\n")
    (tmp_path / "my_package" / "model.py").write_text(
        "from . import ANSWER\ndef answer(prompt, image, seed, count): return ANSWER * count\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    options = f"{TEXT_OPTIONS} --limit 1 --samples 1 --set count=2"
    assert generate("my_package.model:answer", f"{options} --dry-run").status == 0
    assert "my_package" not in sys.modules
    assert "No module named 'my_package.absent'" in generate("my_package.absent:answer", options).output
    assert "no installed module" in generate("absent_package.model:answer", options).output
    assert "has no function 'absent'" in generate("my_package.model:absent", options).output
    assert generate("my_package.model:answer", options).status == 0
    (record,) = RunDirectory(out).load_records()
    assert list(read_outputs(out).values()) == [b"xx"] and record.model_version.startswith("sha256:")
    assert RunDirectory(out).load_manifest().model == "my_package.model:answer"


def test_a_function_may_return_a_tensor(generate, model, out, data):
    pytest.importorskip("torch")
    body = """
        import torch
        frame = torch.tensor(np.asarray(image) / 255, dtype=torch.bfloat16, requires_grad=True)
        return frame.permute(2, 0, 1).expand(3, -1, -1, -1)
    """
    generate(model(body), "maze --limit 1 --samples 1")
    (name,) = read_outputs(out)
    decoded = np.stack([frame.to_rgb() for frame in open_output(out / name).iter_frames()]).astype(int)
    assert len(decoded) == 3 and np.abs(decoded - get_row_image(read_first_sampled_row(data))).mean() < 2


def test_edited_file_is_refused_unless_declared_the_same_model(generate, model, out):
    options = f"{TEXT_OPTIONS} --samples 1 --limit"
    assert generate(model("raise ValueError"), f"{options} 1").status == 1  # No output, so it may be edited.
    assert generate(model("return 'x'"), f"{options} 1").status == 0
    name, manifest = model("return 'x'  # Edited."), RunDirectory(out).load_manifest()
    for extra_option in ("", "--dry-run"):
        result = generate(name, f"{options} 2 {extra_option}")
        assert result.status == 1 and "has changed" in result.output and "--same-model" in result.output
    assert generate(name, f"{options} 2 --same-model --dry-run").status == 0
    assert len(model.list_seeds()) == 2 and RunDirectory(out).load_manifest() == manifest
    assert generate(name, f"{options} 2 --same-model").status == generate(name, f"{options} 3").status == 0
    versions = {record.model_version for record in RunDirectory(out).load_records()}
    assert RunDirectory(out).load_manifest().equivalent_versions == sorted(versions) and len(versions) == 2
    assert "has changed" in generate(model("return 'y'"), f"{options} 4").output


@pytest.mark.parametrize("source", ["edited_package.model", "entry.py"])
@pytest.mark.parametrize(
    ("edited_name", "is_changed"),
    [("__init__", True), ("model", True), ("lazy", True), ("nested/deep", True), ("unused", False)],
)
def test_version_covers_the_imported_files(tmp_path, monkeypatch, source, edited_name, is_changed):
    sources = {
        "model": "import os\ndef generate():\n    from . import lazy",
        "lazy": "from .nested.deep import X",
    }
    (tmp_path / "edited_package" / "nested").mkdir(parents=True)
    for name in ("__init__", "model", "lazy", "nested/deep", "unused"):
        (tmp_path / "edited_package" / f"{name}.py").write_text(sources.get(name, ""))
    (tmp_path / "entry.py").write_text("from edited_package.model import generate")
    monkeypatch.chdir(tmp_path)
    source = Path(source) if source.endswith(".py") else source
    version = compute_source_version(source)
    with (tmp_path / "edited_package" / f"{edited_name}.py").open("a") as file:
        file.write("\nY = 1")
    assert version and (compute_source_version(source) != version) == is_changed


def test_released_run_whose_version_hashes_one_file_resumes(generate, model, out, tmp_path):
    (tmp_path / "my_helper.py").write_text("ANSWER = 'x'")
    name = model("import my_helper\nreturn my_helper.ANSWER")
    generate(name, f"{TEXT_OPTIONS} --samples 1 --limit 1")
    (path,) = RunDirectory(out).list_record_paths()
    released_version = f"sha256:{hash_file(tmp_path / 'my_model.py')[:12]}"
    OutputRecord.load(path).model_copy(update={"model_version": released_version}).save(path)
    assert generate(name, f"{TEXT_OPTIONS} --limit 2").status == 0
    (tmp_path / "my_helper.py").write_text("ANSWER = 'y'")
    assert "has changed" in generate(name, TEXT_OPTIONS).output and len(read_outputs(out)) == 2


class ReportingGenerator(Generator):
    """Reports its version only with each output, and has another for tasks without an input image."""

    name, modality, commit = "reporting", "video", "a"

    def generate(self, request):
        version = f"{'image' if request.image else 'text'}-to-video@{self.commit}"
        return Result(EncodedFile(b"clip", ".mp4"), model_version=version, notes=["First.", "Second."])


def test_notes_are_printed_once_and_another_reported_version_stops_the_run(data, out):
    generator, messages = ReportingGenerator(), []

    def execute_run(limit, is_same_model=False):
        plan = plan_run(generator, BuiltDirectory(data), out, Selection((), 1, limit), is_same_model)
        return execute_plan(plan, Rank(), Listener(on_message=messages.append)).stopped_by

    assert execute_run(1) is None and messages == ["First.", "Second."]
    generator.commit = "b"
    assert "@b responded" in str(execute_run(2)) and len(read_outputs(out)) == 3
    assert execute_run(2, is_same_model=True) is None and len(read_outputs(out)) == 6
    assert len(RunDirectory(out).load_manifest().equivalent_versions) == 4


@pytest.mark.parametrize(
    ("stored_settings", "expected_message"),
    [
        (
            {"fast_method": None},
            "without the setting 'fast_method'. Release 0.1 generated it with TaylorSeer",
        ),
        ({"text_positions": None, "size": "8x8"}, "1-D positions .* can be scored but not resumed"),
        (
            {"size": "832x480"},
            "'size' is '832x480', and this command's is '64x64'.* --set size=832x480 resumes",
        ),
        ({"text_to_video": {"flow_shift": 12}}, "'flow_shift' is 12, and this command's is 3"),
        ({"steps": 4}, "'steps' is 4, and this command's is not set.* --set steps=4 resumes"),
        ({"size": None}, "'size' is not set, and this command's is '64x64'"),
    ],
)
def test_setting_mismatch_names_its_cause_and_remedy(out, stored_settings, expected_message):
    settings = {
        "size": "64x64",
        "fast_method": "a",
        "text_positions": "3d",
        "text_to_video": {"flow_shift": 3},
    }
    stored = {name: value for name, value in (settings | stored_settings).items() if value}
    RunManifest(model="a", settings=stored).save(out / "run.json")
    with pytest.raises(MmgrError, match=f"{expected_message}.*another --out"):
        RunWriter(out, RunManifest(model="a", settings=settings))


@pytest.mark.parametrize(
    "text", ["-1,1", "(-1, 1)", "[-1,1]", "-1.0 1.0", "-1..1", "-1:+1", "-1 to 1", "(-1., 1.)", "\u22121,1"]
)
def test_value_range_spellings(text):
    assert parse_value_range(parse_settings([f"value_range={text}"])["value_range"]) == [-1, 1]


@pytest.mark.parametrize(
    ("expression", "options"),
    [
        ("np.full((3, 3, 32, 32), -0.8)", ""),
        ("(np.full((32, 32, 3), -0.8) for _ in range(3))", ""),
        ("np.full((32, 32, 3), -0.8)", "--modality image"),
    ],
)
def test_advised_value_range_is_accepted_in_the_same_run(generate, model, out, expression, options):
    name, options = model(f"return {expression}", ", **keywords"), f"maze --limit 1 --samples 1 {options}"
    assert "add --set value_range=-1,1" in generate(name, options).output
    assert "BLACK < WHITE" in generate(name, f"{options} --set value_range=1,-1").output
    assert generate(name, f"{options} --set value_range=-1,1").status == 0
    assert generate(name, f"{options} --set value_range=[-1,1]").status == 0
    (path,) = read_outputs(out)
    assert next(open_output(out / path).iter_frames()).to_rgb().mean() == pytest.approx(25.5, abs=2)


def test_layout_resolves_an_ambiguous_shape(generate, model, out):
    name = model("clip = np.zeros((1, 3, 3, 32, 32))\nclip[:, 0] = 1\nreturn clip")
    assert "layout is one of" in generate(name, "maze --set layout=XYZ").output
    assert generate(name, "maze --limit 1 --samples 1 --set layout=bcthw").status == 0
    (path,) = read_outputs(out)
    assert [frame.to_rgb()[0, 0].argmax() for frame in open_output(out / path).iter_frames()] == [0, 0, 0]


@pytest.mark.parametrize(
    ("parameters", "expression", "options", "expected_text"),
    [
        (", task, *, id", "f'{task} {id}'", "", "maze {id}"),
        (", id=None, row=None, reference=None", "f'{id} {row} {reference}'", "", "{id} None None"),
        (", **keywords", "str(len(keywords))", "", "0"),
        (", task, layout", "f'{task} {layout}'", "--set task=i2v --set layout=grid", "i2v grid"),
    ],
)
def test_function_gets_only_the_task_and_id_that_it_names(
    generate, model, out, data, parameters, expression, options, expected_text
):
    generate(model(f"return {expression}", parameters), f"{TEXT_OPTIONS} --limit 1 --samples 1 {options}")
    (content,) = read_outputs(out).values()
    assert content.decode() == expected_text.format(id=read_first_sampled_row(data)["id"])


def test_buffer_reuse_and_input_mutation_do_not_corrupt_outputs(generate, model, out):
    body = """
        assert image.getpixel((0, 0)) != (1, 2, 3)
        image.putpixel((0, 0), (1, 2, 3))
        for gray_level in (0, 120, 240):
            canvas[:] = gray_level
            yield canvas
    """
    generate(
        model(body, ", canvas=np.zeros((32, 32, 3), np.uint8)"), "maze --limit 1 --samples 2 --set fps=4"
    )
    assert len(read_outputs(out)) == 2
    for name in read_outputs(out):
        decoded = [
            (frame.time, round(frame.to_rgb().mean() / 120))
            for frame in open_output(out / name).iter_frames()
        ]
        assert decoded == [(0, 0), (0.25, 1), (0.5, 2)]


def test_failed_start_leaves_the_run_directory_reusable(generate, model, out):
    name = model("return image")
    assert "add --modality image" in generate(name, "maze").output
    assert generate(name, "maze --limit 1 --samples 1 --modality image --name Mine").status == 0
    assert RunDirectory(out).load_manifest().model == "Mine"


def test_invalid_arguments_report_their_cause(generate, model, tmp_path):
    name = model("return 'x'")
    (tmp_path / "broken.py").write_text("import not_installed\n")
    for arguments, expected_message in [
        ((name + "s", TEXT_OPTIONS), "has no function 'generates'"),
        ((name, f"{TEXT_OPTIONS} --set steps=3"), "must take (prompt, image, seed, steps)"),
        ((f"{tmp_path}/broken.py:generate", TEXT_OPTIONS), "No module named 'not_installed'"),
        ((name.replace(".py:", ":"),), f"Name a function with its file: {name}"),
        (("absent.py:generate",), "There is no file absent.py"),
        (("./absent",), "There is no directory absent"),
        (("orcale",), "Did you mean 'oracle'"),
        (("oracle", "mazes"), "Did you mean 'maze'"),
        (("oracle", "--where size"), "NAME=VALUE"),
        (("oracle", "--samples 0"), "--samples must be"),
        (("oracle", "--limit 0"), "--limit must be"),
    ]:
        result = generate(*arguments)
        assert result.status == 1 and expected_message in result.output


def test_exception_fails_one_sample_and_refusal_is_not_retried(generate, model, out):
    body = """
        from mmgr_generators.generator import Refused
        count = len(open(log.name).readlines())
        if count == 2: raise ValueError("transient error")
        if count == 3: raise Refused("no")
        return "x"
    """
    result = generate(model(body), f"{TEXT_OPTIONS} --samples 1")
    assert result.status == 0 and "ValueError: transient error (at my_model.py:9)" in result.output
    assert Counter(record.status for record in RunDirectory(out).load_records()) == {
        "done": 4,
        "failed": 1,
        "refused": 1,
    }
    generate(model(body), TEXT_OPTIONS)
    assert len(read_outputs(out)) == 5 and len(model.list_seeds()) == 7


def test_a_model_that_always_fails_stops_early(generate, model):
    result = generate(model("return np.full((2, 32, 32, 3), np.nan)"), "--samples 1")
    assert (
        result.status == 1 and "4 outputs failed in a row" in result.output and len(model.list_seeds()) <= 5
    )


def test_full_disk_stops_the_run_without_corrupting_files(generate, model, out, monkeypatch):
    name, fsync = model("return str(seed)"), os.fsync

    def fail_fsync_after_three_outputs(descriptor):
        if len(read_outputs(out)) >= 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_fsync_after_three_outputs)
        assert "No space left" in generate(name, TEXT_OPTIONS).output
    assert len(read_outputs(out)) == 3 and not list(out.rglob("*.partial"))
    assert generate(name, TEXT_OPTIONS).status == 0
    assert len(read_outputs(out)) == 30 and len(model.list_seeds()) <= 32


def test_concurrent_commands_generate_each_output_once(model, out, data):
    body = f"open({str(out.parent)!r} + f'/{{os.getpid()}}.pid', 'w').close()\n"
    body += f"while sum(n.endswith('.pid') for n in os.listdir({str(out.parent)!r})) < 2: time.sleep(0.01)\n"
    command = [model(body + "return str(seed)"), *TEXT_OPTIONS.split(), "--out", out, "--data", data]
    assert [
        wait_for_exit(process)
        for process in (start_generate_process(*command), start_generate_process(*command))
    ] == [0, 0]
    assert len(read_outputs(out)) == len(model.list_seeds()) == 30


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_a_killed_run_resumes_to_the_same_files(generate, model, out, data, tmp_path, signal_number):
    name = model(
        "time.sleep(float(os.environ.get('DELAY', 0)))\n"
        "return [np.full((32, 32, 3), seed % 256, 'uint8')] * 2"
    )
    generate(name, "maze", out=tmp_path / "whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DELAY", "0.1")
        process = start_generate_process(name, "maze", "--out", out, "--data", data)
    wait_until(lambda: len(read_outputs(out)) >= 3)
    os.kill(process.pid, signal_number)
    assert wait_for_exit(process) in (130, -signal.SIGKILL)
    generate(name, "maze")
    assert read_outputs(out) == read_outputs(tmp_path / "whole") and len(model.list_seeds()) <= 62


def test_ranks_shard_the_outputs_and_complete_a_terminated_ranks_shard(generate, model, out, monkeypatch):
    name = model("return str(seed)")
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("RANK", "1")
    generate(name, TEXT_OPTIONS)
    assert len(read_outputs(out)) == 10  # No other rank has written to this directory yet.
    second_rank_outputs = set(read_outputs(out))
    for deleted_name in list(read_outputs(out))[:3]:
        (out / deleted_name).unlink()
    monkeypatch.setenv("RANK", "0")
    generate(name, TEXT_OPTIONS)
    assert Counter(record.rank for record in RunDirectory(out).load_records()) == {0: 13, 1: 7}
    (out / min(read_outputs(out).keys() - second_rank_outputs)).unlink()
    monkeypatch.setenv("RANK", "1")  # Its own shard is complete.
    assert "1 made" in generate(name, TEXT_OPTIONS).output
    monkeypatch.delenv("RANK")
    generate(name, TEXT_OPTIONS)
    assert len(read_outputs(out)) == 30 and len(model.list_seeds()) == 34


def test_rank_is_read_from_environment_variables(monkeypatch):
    assert get_current_rank() == Rank()
    for name, value in {"RANK": "9", "WORLD_SIZE": "16", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "8"}.items():
        monkeypatch.setenv(name, value)
    assert get_current_rank() == Rank(9, 16, 1, 8)
    monkeypatch.setenv("RANK", "16")
    with pytest.raises(MmgrError, match="RANK=16"):
        get_current_rank()


@pytest.mark.parametrize("size", [(832, 480), (1280, 704), (1024, 1024), (720, 1280)])
def test_padding_preserves_content_and_aspect_ratio(size):
    image = Image.new("RGB", (1280, 720), "white")
    image.paste("black", (8, 8, 1272, 712))
    padded, (left, top, right, bottom) = pad_image(image, size)
    rows, columns = np.nonzero(np.asarray(padded.convert("L")) < 128)
    assert padded.size == size and (right - left) / (bottom - top) == pytest.approx(16 / 9, abs=0.004)
    assert left < columns.min() and columns.max() < right - 1 and top < rows.min() and rows.max() < bottom - 1
    assert np.ptp(columns) / np.ptp(rows) == pytest.approx(1264 / 704, abs=0.01)


def test_documented_example_runs_on_a_pipeline_that_returns_a_batch(generate, out, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "generators.md").read_text(encoding="utf-8")
    pipeline = """
from types import SimpleNamespace
def load_my_pipeline():
    return lambda prompt, image, seed: SimpleNamespace(frames=[[image] * 2])
"""
    (tmp_path / "manual.py").write_text(pipeline + manual.split("```python")[1].split("```")[0])
    assert generate(f"{tmp_path / 'manual.py'}:generate", "maze --limit 1 --samples 1").status == 0
    assert len(read_outputs(out)) == 1


def read_all_text(directory):
    return "".join(path.read_text() for path in directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "statement",
    [
        "return f'Used {api_key}'",
        "raise ValueError(f'Rejected {api_key!r} and {options}')",
        "raise SystemExit(f'Rejected {api_key}')",
        "from mmgr_generators.generator import Refused; raise Refused(api_key)",
    ],
)
def test_secret_reaches_only_the_function(generate, model, out, statement):
    name = model(
        f"assert api_key == 'dummy-secret-1' and 'dummy-secret-2' in options['url']\n{statement}",
        ", api_key, options",
    )
    options = 'options={"url":"https://user:dummy-secret-2@example.org"}'
    result = generate(
        name, f"{TEXT_OPTIONS} --limit 1 --samples 1 --set api_key=dummy-secret-1 --set {options}"
    )
    text = result.output + read_all_text(out)
    assert len(model.list_seeds()) == 1 and "AssertionError" not in text
    assert "dummy-secret" not in text


@pytest.mark.parametrize("pair", ["api_key:dummy-typo-1", "api_key dummy-typo-1"])
def test_malformed_setting_is_not_echoed(generate, pair):
    result = generate("oracle", "--set", pair)
    assert "NAME=VALUE" in result.output and "dummy-typo" not in result.output


def test_run_resumes_with_another_secret_or_none(generate, model, out):
    name = model("return 'x'", ", hf_token=None, max_tokens=1")
    for limit, option in enumerate(["--set hf_token=dummy-first", "--set hf_token=dummy-second", ""], 1):
        assert (
            generate(name, f"{TEXT_OPTIONS} --samples 1 --limit {limit} --set max_tokens=2 {option}").status
            == 0
        )
    assert len(read_outputs(out)) == len(model.list_seeds()) == 3
    assert "'max_tokens' is 2" in generate(name, f"{TEXT_OPTIONS} --set max_tokens=3").output
