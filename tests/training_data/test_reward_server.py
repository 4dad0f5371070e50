import gzip
import io
import json
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image
from typer.testing import CliRunner

from mmgr_app.cli import app
from mmgr_core.errors import MmgrError
from mmgr_metrics import compute_rewards
from mmgr_metrics.integrations.server import CONTENT_TYPE, load_records

CLIENT_PATH = Path(__file__).parents[2] / "examples" / "trainers" / "flow_grpo" / "mmgr_client.py"
MAX_REQUEST_MB = 10


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    directory = tmp_path_factory.mktemp("exports")
    for name in ("flow-grpo", "hf"):
        arguments = "export maze --split train --count 1 --where size=4 --modality image --size 640x360"
        command = [*arguments.split(), "--workers", "1", "--format", name, "--to", str(directory / name)]
        CliRunner().invoke(app, command, catch_exceptions=False)
    return directory


@pytest.fixture(scope="module")
def record(exports):
    return json.loads((exports / "flow-grpo" / "train_metadata.jsonl").read_text())


@pytest.fixture(scope="module")
def solution(exports):
    return np.asarray(Image.open(next((exports / "hf" / "solutions").rglob("*.png"))))


@pytest.fixture(scope="module")
def url(exports):
    options = f"--port 0 --max-request-mb {MAX_REQUEST_MB}".split()
    command = [sys.executable, "-m", "mmgr_app", "serve-rewards", exports / "flow-grpo", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(word for word in process.stdout.readline().split() if word.startswith("http"))
        finally:
            process.terminate()


@pytest.fixture
def client(url, monkeypatch):
    monkeypatch.setenv("MMGR_REWARD_URL", url)
    return runpy.run_path(str(CLIENT_PATH))


def serialize_array(array):
    body = io.BytesIO()
    np.save(body, array)
    return body.getvalue()


def post_rewards(url, record, body, parameters=(), headers=()):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(
            f"{url}/rewards",
            body,
            params={"id": record["id"], **dict(parameters)},
            headers={"Content-Type": CONTENT_TYPE, **dict(headers)},
            timeout=60,
        )


def test_default_address_is_loopback(url):
    assert url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("shaping", ["gate", "progress"])
def test_client_rewards_equal_compute_rewards(client, record, solution, shaping):
    torch = pytest.importorskip("torch")
    image = Image.open(record["input_path"])
    images = np.stack([solution, np.asarray(image.resize((640, 360))), solution]) / 255
    images[2, 0, 0] = np.nan
    tensor = torch.from_numpy(images).permute(0, 3, 1, 2).bfloat16()
    expected = compute_rewards([record | {"image": image}] * 3, tensor, shaping=shaping).rewards.tolist()
    rewards, _ = client["create_reward_function"](shaping=shaping)(tensor, [""] * 3, [record] * 3)
    assert rewards == expected and (rewards[0], rewards[2]) == (1, 0)


def test_chunked_fortran_order_body_is_scored(url, record, solution):
    body = serialize_array(np.asfortranarray(solution[None]))
    response = post_rewards(url, record, iter([body[:100], body[100:]]))
    assert response.json() == {"rewards": [1], "is_decided": [True]}


def test_client_raises_server_message(client):
    with pytest.raises(RuntimeError, match=r"404.*No record has the id"):
        client["post_request"]("/rewards", {"id": "unknown"})
    with pytest.raises(RuntimeError, match=r"422.*16x16"):
        client["post_request"]("/check", {"width": 16, "height": 16})
    client["post_request"]("/check", {"width": 512, "height": 512})


BLANK_IMAGES = np.zeros((1, 360, 640, 3), np.uint8)
BLANK_BODY = serialize_array(BLANK_IMAGES)
INVALID_REQUESTS = {
    "empty": (400, b"", {}, {}),
    "pickle": (400, pickle.dumps([1]), {}, {}),
    "truncated": (400, BLANK_BODY[:-1], {}, {}),
    "overstated shape": (
        400,
        BLANK_BODY.replace(b"360, 640, 3), }      ", b"360000, 640000, 3), }", 1),
        {},
        {},
    ),
    "object array": (422, serialize_array(np.full((1, 1, 1, 1), None)), {}, {}),
    "empty axis": (422, serialize_array(BLANK_IMAGES[:, :0]), {}, {}),
    "no batch axis": (422, serialize_array(BLANK_IMAGES[0]), {}, {}),
    "more outputs than ids": (422, serialize_array(BLANK_IMAGES.repeat(2, 0)), {}, {}),
    "small rollout": (422, serialize_array(BLANK_IMAGES[:, :16, :28]), {}, {}),
    "unknown layout": (422, BLANK_BODY, {"layout": "HW"}, {}),
    "unknown shaping": (422, BLANK_BODY, {"shaping": "dense"}, {}),
    "invalid frame rate": (422, BLANK_BODY, {"fps": "nan"}, {}),
    "path as id": (404, BLANK_BODY, {"id": "images/maze/000/000000.png"}, {}),
    "other content type": (415, BLANK_BODY, {}, {"Content-Type": "text/plain"}),
    "compressed": (415, gzip.compress(BLANK_BODY), {}, {"Content-Encoding": "gzip"}),
}


@pytest.mark.parametrize("name", INVALID_REQUESTS)
def test_invalid_request_is_refused(url, record, name):
    status_code, *arguments = INVALID_REQUESTS[name]
    response = post_rewards(url, record, *arguments)
    assert response.status_code == status_code and response.json()["detail"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_oversized_body_is_refused(url, record, is_chunked):
    chunks = [bytes(10**6)] * (2 * MAX_REQUEST_MB)
    response = post_rewards(url, record, iter(chunks) if is_chunked else b"".join(chunks))
    assert response.status_code == 413 and "--max-request-mb" in response.text


def test_directory_without_usable_records_is_refused(exports, record, tmp_path):
    with pytest.raises(MmgrError, match="no records for rewards"):
        load_records(exports / "hf")
    for text in (json.dumps(record)[:-1], json.dumps(record | {"input_path": str(tmp_path / "missing.png")})):
        (tmp_path / "train.jsonl").write_text(text)
        with pytest.raises(MmgrError, match="damaged or was moved"):
            load_records(tmp_path)
