"""Billed runs, killed at random times and resumed. MMGR_TEST_KILLS=20 gives the full test."""

import os
import random
import signal
import time
from collections import Counter

import numpy as np
import pytest

from mmgr_core.run.directory import RunDirectory
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.rows import get_row_image
from tests.generation.runs import read_outputs, start_generate_process, wait_for_exit, wait_until
from tests.generation.service import Service
from tests.loopback import Loopback, make_error_reply

pytest.importorskip("openai")
pytest.importorskip("google.genai")
pytestmark = pytest.mark.filterwarnings("ignore:The Sora API")

KILL_COUNT = int(os.environ.get("MMGR_TEST_KILLS", 2))
INSTANCE_COUNT = 6
SAMPLE_COUNT = KILL_COUNT // 2 + 1
OUTPUT_COUNT = SAMPLE_COUNT * INSTANCE_COUNT
JOB_COSTS = {"veo-3.1": 1.6, "omni-1.2": 0.56, "compatible:sora-2": 0.8, "kling-3-pro": 0.896}
# What the loopback service's reported usage costs, which is below the reserved maximum.
SYNCHRONOUS_COSTS = {"gemini-3-pro-image": 0.136, "gpt-image-2.6-flare": 0.128, "gemini-3.8-flash": 0.00225}
FREE_MODELS = ["sglang:wan-2.2", "vllm-omni:wan-2.2"]


def kill_repeatedly(server, command, signals, max_requests):
    """Signal each process within `max_requests` requests of its start, so that work always remains."""
    rng = random.Random(os.environ.get("KILL_SEED", 0))
    for _ in range(KILL_COUNT):
        target_count = len(server.requests) + rng.randint(1, max_requests)
        process, signal_number = start_generate_process(*command), rng.choice(signals)
        wait_until(lambda: len(server.requests) >= target_count or not process.is_alive())  # noqa: B023
        time.sleep(rng.uniform(0, 0.02))
        os.kill(process.pid, signal_number)
        assert wait_for_exit(process) == (-signal_number if signal_number == signal.SIGKILL else 130)


def assert_outputs_match_requests(out, data, service):
    """Assert that every output comes from a distinct request, which had that instance's input image."""
    contents = read_outputs(out)
    assert len(contents) == len(set(contents.values())) == OUTPUT_COUNT
    images = {row["id"]: get_row_image(row) for row in BuiltDirectory(data).iter_rows("maze")}
    for path, content in contents.items():
        sent_image = service.jobs[content[-32:].decode()].image
        if sent_image.size == (1280, 720):
            assert np.array_equal(sent_image, images[path.split("/")[1]])
    assert not list(out.glob("maze/*/.*"))


@pytest.mark.parametrize(("model", "cost"), (JOB_COSTS | SYNCHRONOUS_COSTS).items())
def test_sigkill_never_pays_twice_or_exceeds_the_cost_limit(generate, data, out, model, cost):
    service, options = Service(), f"maze --samples {SAMPLE_COUNT} --workers 2"
    service.faults = {
        "create": [None, None, make_error_reply(429)] * 5,
        "poll": [None, None, make_error_reply(500), make_error_reply(429)] * 5,
    }
    has_jobs = model in JOB_COSTS
    service.outcomes = [None, "overloaded"] * KILL_COUNT if has_jobs else []
    # A synchronous request reserves up to $0.93, and keeps that amount if it is killed.
    cost_limit = (OUTPUT_COUNT - 2) * cost if has_jobs else (2 * KILL_COUNT + 1) * 0.93
    limit_option = f"--max-cost={cost_limit:.4f}"

    def get_billed_requests():
        return [request for request in service.jobs.values() if request.outcome != "overloaded"]

    with Loopback(service) as server:
        command = [model, *options.split(), limit_option, "--out", out, "--data", data]
        kill_repeatedly(server, command, [signal.SIGKILL], max_requests=6 if has_jobs else 1)
        message = generate(model, options, limit_option).output
        assert "cap" in message or not has_jobs
        recorded_cost = sum(record.cost_usd for record in RunDirectory(out).load_records())
        assert len(get_billed_requests()) * cost - 1e-6 <= recorded_cost <= cost_limit + 1e-6

        generate(model, options, "--yes")
        status_counts = Counter(record.status for record in RunDirectory(out).load_records())
        assert status_counts["done"] + status_counts["unknown"] == OUTPUT_COUNT
        assert len(read_outputs(out)) == status_counts["done"]
        assert max(Counter(request.image_bytes for request in get_billed_requests()).values()) <= SAMPLE_COUNT
        # Only a kill between sending a request and saving its response loses it, and each loss is reported.
        lost_count = len(get_billed_requests()) - status_counts["done"]
        assert lost_count <= status_counts["unknown"] <= 2 * KILL_COUNT
        print(f"{model}: {status_counts['unknown']} unknown outcomes, of which {lost_count} were billed")

        assert generate(model, options, "--yes", "--repeat-unknown").status == 0
    assert len(get_billed_requests()) == OUTPUT_COUNT + lost_count
    assert (
        sum(record.cost_usd for record in RunDirectory(out).load_records())
        >= len(get_billed_requests()) * cost - 1e-6
    )
    assert_outputs_match_requests(out, data, service)


@pytest.mark.parametrize("model", FREE_MODELS)
def test_self_hosted_run_completes_after_sigkill(generate, data, out, model):
    service, options = Service(), f"maze --samples {SAMPLE_COUNT}"
    service.served_models = ["Wan-AI/Wan2.2-I2V-A14B-Diffusers"]
    with Loopback(service) as server:
        command = [model, *options.split(), "--out", out, "--data", data]
        kill_repeatedly(server, command, [signal.SIGKILL], max_requests=6)
        assert generate(model, options).status == 0
    assert_outputs_match_requests(out, data, service)


@pytest.mark.parametrize("model", ["compatible:sora-2", "gemini-3-pro-image"])
def test_sigint_sigterm_and_sighup_lose_no_request(generate, data, out, model):
    has_jobs = model in JOB_COSTS
    sample_count = SAMPLE_COUNT if has_jobs else 4 * SAMPLE_COUNT  # A job takes four requests.
    service, options = Service(), f"maze --samples {sample_count} --workers 2 --yes"
    with Loopback(service) as server:
        command = [model, *options.split(), "--out", out, "--data", data]
        kill_repeatedly(server, command, [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], max_requests=6)
        assert {record.status for record in RunDirectory(out).load_records()} <= {"done", "submitted"}
        if has_jobs:
            assert generate(model, options).status == 0
            assert_outputs_match_requests(out, data, service)
    assert len(service.jobs) == len(read_outputs(out))


def test_second_command_cannot_spend_on_the_same_run(generate, data, out):
    service, options = Service(polls_until_done=10**9), "maze --limit 1 --samples 2 --yes"
    with Loopback(service):
        first_process = start_generate_process(
            "compatible:sora-2", *options.split(), "--out", out, "--data", data
        )
        wait_until(lambda: len(service.jobs) == 2)
        assert "Another command is spending" in generate("compatible:sora-2", options).output
        service.polls_until_done = 0
        assert wait_for_exit(first_process) == 0
    assert len(service.jobs) == len(read_outputs(out)) == 2
