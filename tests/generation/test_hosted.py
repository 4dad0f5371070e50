"""The real SDKs against a loopback service."""

import errno
import io
import os
from dataclasses import replace

import numpy as np
import pytest

from mmgr_core.providers.catalog import get_model
from mmgr_core.providers.retry import RetryPolicy
from mmgr_core.run.directory import RunDirectory
from mmgr_dataset.rows import get_row_image
from mmgr_generators.generator import Request
from mmgr_generators.hosted.google import Omni
from tests.generation.runs import read_first_sampled_row, read_outputs
from tests.generation.service import Service
from tests.loopback import KEY, Loopback, Response, make_error_reply, make_gemini_reply, make_openai_reply

pytest.importorskip("openai")
pytest.importorskip("google.genai")
pytestmark = pytest.mark.filterwarnings("ignore:The Sora API")

VEO, OMNI, SORA = "veo-3.1-generate-001", "gemini-omni-1.2-flash", "compatible:sora-2"
GEMINI_IMAGE, GPT_IMAGE, GEMINI_TEXT = "gemini-3-pro-image", "gpt-image-2.6-flare", "gemini-3.8-flash"
SEEDANCE, KLING = "bytedance/seedance-2.0/image-to-video", "fal-ai/kling-video/v3/pro/image-to-video"
FLUX = "fal-ai/flux-2-pro/edit"
JOB_MODELS = [VEO, OMNI, SORA, KLING]
OMNI_INPUT_COST = 1000 * 1.5e-6
OMNI_RESERVED_TOKEN_COST = 0.6  # Released once the response reports its usage.
COSTS_PER_VIDEO = {VEO: 1.6, OMNI: 0.56 + OMNI_INPUT_COST, SORA: 0.8, KLING: 0.896}
ONE_OUTPUT = "maze --limit 1 --samples 1 --max-cost 10"


@pytest.fixture
def service():
    service = Service()
    with Loopback(service) as service.server:
        yield service


def compute_cost_limit(model, video_count):
    return video_count * COSTS_PER_VIDEO[model] + (OMNI_RESERVED_TOKEN_COST if model == OMNI else 0)


def load_single_record(out):
    (record,) = RunDirectory(out).load_records()
    return record


@pytest.mark.parametrize(
    ("model", "suffix", "size", "cost"),
    [
        (VEO, "mp4", (1280, 720), 1.6),
        (SEEDANCE, "mp4", (1280, 720), 8 * 0.3034),
        (f"fal:{KLING}", "mp4", (1280, 720), 0.896),
        (FLUX, "png", (1280, 720), 0.045),
        (OMNI, "mp4", (1280, 720), 0.56 + OMNI_INPUT_COST),
        (f"vertex:{OMNI}", "mp4", (1280, 720), 0.56 + OMNI_INPUT_COST),
        ("gemini-nano-banana-3", "png", (1280, 720), 0.034 + 1000 * 1.5e-6),
        (SORA, "mp4", (1280, 720), 0.8),
        (GEMINI_IMAGE, "png", (1280, 720), 0.134 + 1000 * 2e-6),
        (GPT_IMAGE, "png", (1536, 864), 1000 * 8e-6 + 4000 * 30e-6),
        (GEMINI_TEXT, "txt", (1280, 720), 1000 * 1.5e-6 + 100 * 7.5e-6),
    ],
)
def test_one_request_stores_the_output_and_its_cost(generate, service, out, data, model, suffix, size, cost):
    result = generate(model, ONE_OUTPUT)
    assert result.status == 0, result.output
    ((name, content),), (job,), record = (
        read_outputs(out).items(),
        service.jobs.values(),
        load_single_record(out),
    )
    assert name.endswith(suffix) and content.endswith(job.id.encode())
    row = read_first_sampled_row(data)
    prompt = row[f"prompt_{RunDirectory(out).load_manifest().modality}"] + record.settings.get(
        "prompt_suffix", ""
    )
    assert repr(prompt) in repr(job.fields)
    assert job.image.size == record.input_size == size
    assert size != (1280, 720) or np.array_equal(job.image, get_row_image(row))
    assert record.cost_usd == pytest.approx(cost)
    assert record.model_version == model.rpartition(":")[2] and record.seconds > 0

    assert generate(model, ONE_OUTPUT).status == 0
    assert len(service.jobs) == 1


def replace_fields(**fields):
    return lambda response: replace(response, body=response.body | fields)


@pytest.mark.parametrize("is_itemized", [True, False])
@pytest.mark.parametrize(
    ("outcome", "video_tokens", "video_cost"), [("done", 8 * 5792, 0.56), ("refused", 0, 0)]
)
def test_omni_cost_adds_tokens_to_seconds(
    generate, service, out, is_itemized, outcome, video_tokens, video_cost
):
    usage = {
        "total_input_tokens": 2000,
        "total_thought_tokens": 500,
        "total_output_tokens": video_tokens + 50,
    }
    if is_itemized:
        usage["output_tokens_by_modality"] = [{"modality": "video", "tokens": video_tokens}]
    service.default_outcome, service.faults["poll"] = outcome, [None, replace_fields(usage=usage)]
    generate(OMNI, ONE_OUTPUT)
    assert load_single_record(out).cost_usd == pytest.approx(video_cost + 2000 * 1.5e-6 + 550 * 9e-6)


@pytest.mark.parametrize("details", [None, [{"modality": "IMAGE", "tokenCount": 1120}]])
def test_gemini_image_cost_includes_text_tokens_that_are_not_itemized(generate, service, out, details):
    usage = {"promptTokenCount": 2000, "thoughtsTokenCount": 500, "candidatesTokenCount": 1170}
    service.faults["create"] = [replace_fields(usageMetadata=usage | {"candidatesTokensDetails": details})]
    generate("nano-banana-3", ONE_OUTPUT)
    assert load_single_record(out).cost_usd == pytest.approx(0.034 + 2000 * 1.5e-6 + 550 * 7.5e-6)


@pytest.mark.parametrize(("model", "media_cost"), [(OMNI, 0.56), ("nano-banana-3", 0.034)])
def test_estimate_and_cost_limit_include_tokens(generate, service, model, media_cost):
    typical_cost = 60 * (media_cost + 1500 * 1.5e-6 + 300 * (9e-6 if model == OMNI else 7.5e-6))
    assert f"about ${typical_cost:.2f}, and at most" in generate(model, "--dry-run maze sudoku").output
    assert "is reached" in generate(model, f"maze --max-cost {media_cost}").output and not service.jobs


@pytest.mark.parametrize("model", JOB_MODELS)
def test_physics_request_has_no_image(generate, service, out, model):
    assert generate(model, "sports --samples 1 --yes --set seconds=4").status == 0
    assert [job.image_bytes for job in service.jobs.values()] == [None, None]
    expected_cost = 0.28 + OMNI_INPUT_COST if model == OMNI else COSTS_PER_VIDEO[model] / 2
    assert RunDirectory(out).load_records()[0].cost_usd == pytest.approx(expected_cost)


@pytest.mark.parametrize("modality", ["video", "image", "text"])
def test_unlisted_model_needs_a_modality_and_cannot_be_capped(generate, service, out, modality):
    assert "--modality" in generate("azure:my-deployment", "maze --yes").output
    options = f"maze --limit 1 --samples 1 --modality {modality}"
    assert (
        "price of azure:my-deployment is not known"
        in generate("azure:my-deployment", options, "--max-cost=5").output
    )
    assert not service.jobs
    assert generate("azure:my-deployment", options, "--yes").status == 0
    assert service.server.requests[0].path.startswith("/openai/v1/") and len(read_outputs(out)) == 1


def test_input_image_is_padded_to_the_requested_size(generate, service, out):
    generate(GPT_IMAGE, ONE_OUTPUT, "--set", "size=1536x1024")
    (job,) = service.jobs.values()
    assert job.image.size == (1536, 1024) and job.fields["size"] == "1536x1024"
    assert load_single_record(out).input_box == (0, 80, 1536, 944)


def test_a_dry_run_needs_no_key_and_writes_nothing(generate, out):
    result = generate(VEO, "maze --dry-run")
    assert result.status == 0 and "30 paid requests: about $48.00" in result.output
    assert not out.exists()


def test_no_request_is_sent_without_cost_confirmation(generate, service, monkeypatch, out):
    assert "--max-cost" in generate(SORA, "maze").output
    for cost_limit in ("-1", "nan", "inf"):
        assert generate(SORA, f"maze --max-cost={cost_limit}").status == 1
    stdin = io.StringIO("n\ny\n")
    stdin.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", stdin)
    assert generate(SORA, "maze").status == 1
    assert not service.server.requests and not out.exists()
    assert generate(SORA, "maze --limit 1 --samples 2").status == 0
    assert len(service.jobs) == 2


def test_cost_limit_counts_concurrent_requests_and_earlier_commands(generate, service, out):
    result = generate(SORA, "maze --workers 8 --max-cost 2.5")
    assert result.status == 1 and "cap of $2.50 is reached" in result.output
    assert len(service.jobs) == len(read_outputs(out)) == 3
    generate(SORA, "sudoku --workers 8 --max-cost 4")
    assert len(service.jobs) == len(read_outputs(out)) == 5


def test_unused_reservation_is_released(generate, service, out):
    """The cost limit covers one request at its maximum cost, and all six at their actual cost."""
    assert generate(GEMINI_TEXT, "maze --samples 1 --max-cost 0.3").status == 0
    assert len(read_outputs(out)) == 6


@pytest.mark.parametrize("model", [*JOB_MODELS, GEMINI_IMAGE, GPT_IMAGE])
def test_429_and_503_are_retried_at_no_cost(generate, service, out, model):
    service.faults["create"] = [
        make_error_reply(429, retry_after=0),
        make_error_reply(429, retry_after=0),
        make_error_reply(503),
    ]
    result = generate(model, ONE_OUTPUT)
    assert result.status == 0 and result.output.count("the rate limit was reached") == 1
    assert len(service.jobs) == len(read_outputs(out)) == 1
    assert load_single_record(out).cost_usd <= COSTS_PER_VIDEO.get(model, 0.14) + 1e-9


@pytest.mark.parametrize("model", [*JOB_MODELS, GEMINI_IMAGE, GPT_IMAGE, GEMINI_TEXT])
@pytest.mark.parametrize("fault", ["500", "time-out", "dropped"])
def test_unknown_outcome_is_repeated_only_with_repeat_unknown(
    generate, service, out, monkeypatch, model, fault
):
    service.faults["create"] = [
        {
            "500": lambda response: make_error_reply(500),
            "time-out": lambda response: replace(response, delay=60),
            "dropped": lambda response: replace(response, drop=True),
        }[fault]
    ]
    with monkeypatch.context() as patch:
        patch.setenv("MMGR_TIMEOUT", "1" if fault == "time-out" else "60")
        for _ in range(2):
            result = generate(model, ONE_OUTPUT)
            assert result.status == 1 and "--repeat-unknown" in result.output
    first = load_single_record(out)
    assert first.status == "unknown" and first.cost_usd > 0 and len(service.jobs) == 1

    assert generate(model, ONE_OUTPUT, "--repeat-unknown").status == 0
    assert len(service.jobs) == 2 and len(read_outputs(out)) == 1
    assert load_single_record(out).cost_usd > first.cost_usd and load_single_record(out).attempts == 2


@pytest.mark.parametrize("model", JOB_MODELS)
def test_job_is_resumed_after_polling_errors(generate, service, out, model):
    service.faults["poll"] = [
        make_error_reply(429, retry_after=0),
        Response(drop=True),
        *[make_error_reply(500)] * 9,
    ]
    assert "1 still to collect" in generate(model, ONE_OUTPUT).output
    assert generate(model, "maze --limit 1 --samples 1").status == 0  # Collecting needs no consent.
    assert len(service.jobs) == len(read_outputs(out)) == 1


def test_expired_job_is_resubmitted_only_with_repeat_unknown(generate, service, out):
    service.faults["poll"] = [make_error_reply(404)] * 3
    for _ in range(2):
        assert "--repeat-unknown" in generate(SORA, ONE_OUTPUT).output
    assert len(service.jobs) == 1
    assert generate(SORA, ONE_OUTPUT, "--repeat-unknown").status == 0
    assert len(service.jobs) == 2


@pytest.mark.parametrize(("model", "status"), [(SORA, 0), (GPT_IMAGE, 1)])
def test_deleted_output_is_not_requested_again(generate, service, out, model, status):
    generate(model, ONE_OUTPUT)
    (name,) = read_outputs(out)
    (out / name).unlink()
    assert generate(model, ONE_OUTPUT).status == status
    assert len(service.jobs) == 1


@pytest.mark.parametrize("model", JOB_MODELS)
def test_failed_job_is_resubmitted_and_refused_job_is_not(generate, service, out, model):
    service.default_outcome = "failed"
    generate(model, ONE_OUTPUT)
    assert load_single_record(out).status == "failed" and "Oops" in load_single_record(out).reason
    service.default_outcome = "refused"
    for _ in range(2):
        assert generate(model, ONE_OUTPUT).status == 0
    assert load_single_record(out).status == "refused" and len(service.jobs) == 2 and not read_outputs(out)


@pytest.mark.parametrize("model", JOB_MODELS)
def test_overloaded_jobs_are_free_and_are_resubmitted_after_backoff(
    generate, service, out, monkeypatch, model
):
    delays, sleep = [], RetryPolicy.sleep
    monkeypatch.setattr(RetryPolicy, "sleep", lambda self, seconds: sleep(self, delays.append(seconds) or 0))
    monkeypatch.setattr("mmgr_core.providers.retry.MIN_BACKOFF_SECONDS", 2)
    service.outcomes = ["overloaded"] * 5
    result = generate(model, f"maze --limit 1 --samples 2 --max-cost {compute_cost_limit(model, 2)}")
    assert result.status == 0 and result.output.count("is overloaded") == 1
    assert len(service.jobs) == 7 and len(read_outputs(out)) == 2 and delays.count(2) == 5
    assert [record.cost_usd for record in RunDirectory(out).load_records()] == pytest.approx(
        [COSTS_PER_VIDEO[model]] * 2
    )


def test_kill_while_resubmitting_an_overloaded_job_leaves_an_unknown_outcome(generate, service, out):
    """The new request must not inherit the failed job's id, or a resumed run would pay for it again."""
    records = []
    service.outcomes = ["overloaded"]
    service.faults["create"] = [
        None,
        lambda response: records.extend(RunDirectory(out).load_records()) or response,
    ]
    generate(VEO, ONE_OUTPUT)
    assert [(record.status, record.job_id, record.cost_usd) for record in records] == [("unknown", None, 1.6)]


@pytest.mark.parametrize(
    ("model", "outcome"),
    [(VEO, "refused"), (VEO, "failed"), (OMNI, "refused"), (SORA, "refused"), (KLING, "failed")],
)
def test_unbilled_jobs_do_not_exhaust_the_cost_limit(generate, service, out, model, outcome):
    service.outcomes = [outcome] * 3
    generate(model, f"maze --samples 1 --workers 6 --max-cost {compute_cost_limit(model, 3)}")
    assert len(service.jobs) == 6 and len(read_outputs(out)) == 3
    assert sum(record.cost_usd for record in RunDirectory(out).load_records()) == pytest.approx(
        3 * COSTS_PER_VIDEO[model]
    )


def test_fal_refusal_keeps_its_reserved_cost_and_omits_the_echoed_input(generate, service, out):
    service.outcomes = ["refused"]
    generate(KLING, ONE_OUTPUT)
    record = load_single_record(out)
    assert (record.status, record.cost_usd) == ("refused", 0.896) and "base64" not in record.reason


def test_veo_is_requested_without_audio(generate, service, out):
    generate(VEO, ONE_OUTPUT)
    (job,) = service.jobs.values()
    assert job.fields["generateAudio"] is load_single_record(out).settings["generate_audio"] is False


@pytest.mark.parametrize("prompt", ["Solve it.", "Solve it, with no cuts."])
def test_omni_prompt_forbids_cuts_exactly_once(service, prompt):
    generator = Omni(get_model(OMNI), {}, None)
    generator.prepare_run({})
    result = generator.generate(Request(prompt, None, 0, {}))
    (job,) = service.jobs.values()
    assert repr(prompt + result.settings["prompt_suffix"]) in repr(job.fields)
    assert repr(job.fields).count("no cuts") == 1


def test_fal_requests_follow_the_catalog_and_downloads_carry_no_key(generate, service, out):
    assert generate("seedance-2.0", "maze sports --limit 1 --samples 1 --workers 1 --yes").status == 0
    requests = service.server.requests
    assert {request.path: request.json.keys() for request in requests if request.method == "POST"} == {
        f"/fal/bytedance/seedance-2.0/{endpoint}": {
            *("prompt", "seed", "duration", "resolution", "aspect_ratio", "generate_audio"),
            *image_fields,
        }
        for endpoint, image_fields in (("image-to-video", ["image_url"]), ("text-to-video", []))
    }
    assert {job.fields["seed"] for job in service.jobs.values()} == {
        record.seed for record in RunDirectory(out).load_records()
    }
    for request in requests:
        assert request.headers.get("authorization") == (
            f"Key {KEY}" if request.path.startswith("/fal/") else None
        )


def test_unlisted_fal_endpoint_receives_the_users_arguments(generate, service):
    options = "maze --limit 1 --samples 1 --yes --modality image --set image_field=image_urls --set steps=4"
    assert generate("fal:owner/editor", options).status == 0
    (job,) = service.jobs.values()
    assert job.fields.keys() == {"prompt", "seed", "image_urls", "steps"}


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (GEMINI_IMAGE, make_gemini_reply(blocked="SAFETY")),
        (GEMINI_IMAGE, make_gemini_reply(parts=[], finish="IMAGE_SAFETY")),
        (GEMINI_IMAGE, make_gemini_reply("I would rather describe it.")),
        (GEMINI_TEXT, make_gemini_reply(blocked="SAFETY")),
        (GPT_IMAGE, make_error_reply(400, "Rejected by the safety system.", "moderation_blocked")),
        ("openai:any", make_openai_reply(refusal="No.")),
    ],
)
def test_a_refusal_is_recorded(generate, out, model, response):
    with Loopback(response) as server:
        for _ in range(2):
            text = ["--modality=text"] if model == "openai:any" else []
            assert generate(model, "maze --limit 1 --samples 1 --yes", *text).status == 0
    assert (
        load_single_record(out).status == "refused"
        and load_single_record(out).reason
        and len(server.requests) == 1
    )


def test_non_image_response_is_not_stored(generate, out):
    with Loopback(Response({"data": [{"b64_json": "PGh0bWw+"}]})):
        generate(GPT_IMAGE, ONE_OUTPUT)
    assert load_single_record(out).status == "unknown" and not read_outputs(out)


def test_a_retired_model_names_its_successor(generate, service):
    result = generate("veo-3", ONE_OUTPUT)
    assert "retired" in result.output and VEO in result.output and not service.server.requests


@pytest.mark.parametrize("model", [OMNI, GEMINI_IMAGE, GEMINI_TEXT])
def test_substituted_model_output_is_discarded(generate, service, out, model):
    service.version = "gemini-9-successor"
    result = generate(model, "maze --workers 1 --yes")
    assert result.status == 1 and "gemini-9-successor answered" in result.output
    assert len(service.jobs) == 1 and not read_outputs(out) and load_single_record(out).cost_usd > 0


def test_a_deployment_that_changes_its_model_stops_the_run(generate, service, out):
    service.version = "first"
    generate("azure:mine", "maze --limit 1 --samples 1 --modality text --yes")
    service.version = "second"
    assert "but second responded" in generate("azure:mine", "maze --workers 1 --modality text --yes").output
    assert len(read_outputs(out)) == 1


@pytest.mark.parametrize("status", [400, 401, 500])
def test_echoed_api_key_is_redacted(generate, out, status):
    with Loopback(make_error_reply(status, f"Bad request with {KEY}")) as server:
        result = generate(GPT_IMAGE, "maze --samples 1 --workers 1 --yes")
    assert result.status == 1 and "Bad request with" in result.output and KEY not in result.output
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert len(server.requests) == (1 if status == 401 else 4)


@pytest.mark.parametrize("model", [SORA, GPT_IMAGE])
def test_billed_output_is_saved_after_the_disk_was_full(generate, service, out, monkeypatch, model):
    fsync, failed_descriptors = os.fsync, []

    def fail_fsync_after_billing(descriptor):
        if service.jobs and len(failed_descriptors) < 3:
            failed_descriptors.append(descriptor)
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_fsync_after_billing)
    result = generate(model, ONE_OUTPUT)
    assert result.status == 0 and "The disk is full" in result.output
    assert len(service.jobs) == len(read_outputs(out)) == 1


def test_request_is_not_sent_if_its_record_cannot_be_saved(generate, service, monkeypatch):
    def fail_fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_fsync)
    assert "No space left" in generate(SORA, ONE_OUTPUT).output
    assert not service.server.requests


@pytest.mark.parametrize(
    ("model", "options", "expected_message"),
    [
        (VEO, "--set seconds=5", "Choose from (4, 6, 8)"),
        (VEO, "--set steps=5", "no setting 'steps'"),
        (VEO, "--modality image", "makes video, not image"),
        (VEO, "--name veo-3", "is reported as itself"),
        (VEO, "--fast", "--fast is for"),
        (f"gemini:{VEO}", "", "Only Vertex"),
        (KLING, "--set generate_audio=true", "no setting 'generate_audio'"),
        (KLING, "--set seconds=16", "3 to 15"),
        ("fal:kling", "--modality video", "OWNER/APPLICATION"),
        ("sglang:wan-2.2", "--set boundary_ratio=0.9", "no setting 'boundary_ratio'"),
        ("vllm-omni:wan-2.2", "--set num_frames=many", "positive integer"),
        (GPT_IMAGE, "--set size=big", "WIDTHxHEIGHT"),
    ],
)
def test_invalid_option_is_rejected_before_any_request(generate, model, options, expected_message):
    result = generate(model, f"{options} --dry-run")
    assert result.status == 1 and expected_message in result.output
