"""The SGLang, vLLM-Omni and compatible back ends, through the real SDK against a loopback server."""

import json

import pytest

from mmgr_core.run.directory import RunDirectory
from tests.generation.runs import read_outputs
from tests.generation.service import Service
from tests.loopback import Loopback, Response, make_error_reply, make_openai_reply

pytest.importorskip("openai")
pytestmark = pytest.mark.filterwarnings("ignore:The Sora API")

WAN, QWEN = "Wan-AI/Wan2.2-I2V-A14B-Diffusers", "Qwen/Qwen-Image-Edit"
BACKENDS = ["sglang", "vllm-omni"]
ONE_OUTPUT = "maze --limit 1 --samples 1"


@pytest.fixture
def service():
    service = Service()
    service.served_models = [WAN, QWEN]
    with Loopback(service):
        yield service


@pytest.mark.parametrize("backend", BACKENDS)
def test_wan_settings_are_sent_and_recorded(generate, service, out, backend):
    lora = {"name": "maze", "path": "adapters/maze", "scale": 0.5}
    options = ONE_OUTPUT + (" --set=flow_shift=3" if backend == "vllm-omni" else "")
    result = generate(f"{backend}:wan-2.2", options, f"--set=lora={json.dumps(lora)}")
    assert result.status == 0, result.output
    (job,), (record,) = service.jobs.values(), RunDirectory(out).load_records()
    settings = {"size": "1280x720", "num_frames": 81, "fps": 16, "num_inference_steps": 40}
    settings |= {"guidance_scale": 3.5, "guidance_scale_2": 3.5}
    settings |= {"output_quality": "high"} if backend == "sglang" else {"flow_shift": 3}
    assert record.settings == settings | {"negative_prompt": "", "lora": lora}
    assert job.fields.pop("prompt") and json.loads(job.fields.pop("lora")) == lora
    expected = settings | {"model": WAN, "seed": record.seed, "negative_prompt": " "}
    assert job.fields == {name: str(value) for name, value in expected.items()}
    assert (record.cost_usd, record.model_version, len(read_outputs(out))) == (0, WAN, 1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_qwen_is_requested_as_png_with_its_settings(generate, service, out, backend):
    assert generate(f"{backend}:qwen-image", ONE_OUTPUT).status == 0
    (job,), (record,) = service.jobs.values(), RunDirectory(out).load_records()
    settings = {"size": "1376x768", "num_inference_steps": 50, "true_cfg_scale": 4.0, "negative_prompt": " "}
    assert record.settings == settings and job.fields.pop("prompt") and job.image.size == (1376, 768)
    expected = settings | {"model": QWEN, "seed": record.seed, "output_format": "png"}
    assert job.fields == {name: str(value) for name, value in expected.items()}


@pytest.mark.parametrize(
    ("model", "setting", "expected_message"),
    [
        ("sglang:wan-2.2", "flow_shift=3", "--flow-shift"),
        ("sglang:wan-2.2", "size=1920x1088", "would not apply size"),
        ("sglang:wan-2.2-5b", "size=832x480", "would not apply size"),
        ("sglang:wan-2.2", "true_cfg_scale=4", "no setting 'true_cfg_scale'"),
        ("sglang:wan-2.2", "num_frames=80", "4k+1"),
        ("sglang:qwen-image", "size=1000x700", "multiple of 16"),
        ("vllm-omni:wan-2.2-5b", "guidance_scale_2=3", "no setting 'guidance_scale_2'"),
        ("vllm-omni:wan-2.2-5b", "boundary_ratio=0.9", "no setting 'boundary_ratio'"),
        ("vllm-omni:qwen-image", "guidance_scale=3", "no setting 'guidance_scale'"),
    ],
)
def test_a_setting_that_the_server_would_ignore_is_rejected(generate, model, setting, expected_message):
    result = generate(model, f"{ONE_OUTPUT} --dry-run --set {setting}")
    assert result.status == 1 and expected_message in result.output


@pytest.mark.parametrize("model", ["sglang:wan-2.2", "vllm-omni:wan-2.2-5b"])
def test_a_smaller_size_is_accepted_where_the_server_applies_it(generate, model):
    assert generate(model, f"{ONE_OUTPUT} --dry-run --set size=832x480").status == 0


@pytest.mark.parametrize("modality", ["video", "image"])
def test_compatible_sends_a_distinct_seed_for_each_sample(generate, service, out, modality):
    options = f"maze --limit 1 --yes --modality {modality} --set num_inference_steps=4"
    assert generate("compatible:mine", options).status == 0
    requests = [job.fields for job in service.jobs.values()]
    seeds = {int(fields["seed"]) for fields in requests}
    assert len(seeds) == 5 and seeds == {record.seed for record in RunDirectory(out).load_records()}
    assert all(fields["num_inference_steps"] == "4" and "quality" not in fields for fields in requests)


def test_openai_receives_no_extension_fields(generate, service):
    generate("gpt-image-2.6-flare", ONE_OUTPUT, "--yes")
    (job,) = service.jobs.values()
    assert job.fields.keys() == {"model", "prompt", "size", "quality", "output_format"}


def test_frame_count_is_included_in_the_maximum_cost(generate):
    result = generate("compatible:sora-2", ONE_OUTPUT, "--dry-run", "--set=num_frames=320", "--set=fps=16")
    assert "about $2.00" in result.output


@pytest.mark.parametrize("status", [400, 500])
def test_failed_job_with_an_http_error_status_is_failed_and_resubmitted(generate, service, out, status):
    def fail_job(response):
        job_error = {"code": status, "message": "CUDA out of memory."}
        return Response({**response.body, "status": "failed", "error": job_error}, status)

    service.faults["poll"] = [fail_job]
    assert "CUDA out of memory" in generate("vllm-omni:wan-2.2", ONE_OUTPUT).output
    assert [record.status for record in RunDirectory(out).load_records()] == ["failed"]
    assert generate("vllm-omni:wan-2.2", ONE_OUTPUT).status == 0
    assert (len(service.jobs), len(read_outputs(out))) == (2, 1)


def test_job_lost_in_a_server_restart_is_resubmitted_by_the_next_command(generate, service, out):
    service.faults["poll"] = [make_error_reply(404), make_error_reply(404)]
    generate("sglang:wan-2.2", ONE_OUTPUT)
    assert generate("sglang:wan-2.2", ONE_OUTPUT).status == 0
    assert (len(service.jobs), len(read_outputs(out))) == (2, 1)


def test_server_that_runs_another_model_is_rejected(generate, service):
    result = generate("sglang:qwen-image-edit-2511", ONE_OUTPUT)
    assert result.status == 1 and "not Qwen/Qwen-Image-Edit-2511" in result.output and not service.jobs


def test_tasks_that_need_the_other_checkpoint_are_skipped(generate):
    assert "Skipping sports: it needs sglang:wan-2.2-t2v" in generate("sglang:wan-2.2", "--dry-run").output
    assert "Skipping" not in generate("sglang:wan-2.2-5b", "--dry-run").output


def test_text_baseline_runs_on_a_server_with_a_32k_context(generate, out):
    with Loopback(
        make_error_reply(400, "This model's maximum context length is 32768 tokens."), make_openai_reply("R")
    ) as server:
        assert generate("compatible:vlm", ONE_OUTPUT, "--yes", "--modality=text").status == 0
    assert (
        list(read_outputs(out).values()) == [b"R"] and "max_completion_tokens" not in server.requests[1].json
    )
