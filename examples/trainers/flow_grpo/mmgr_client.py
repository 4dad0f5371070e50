"""flow_grpo's reward from `mmgr serve-rewards`. It needs only NumPy and requests."""

import io
import os
import sys

import numpy as np
import requests

TIMEOUT_SECONDS = 600


def post_request(path, parameters, body=None):
    """Return the server's JSON reply. Raise `RuntimeError` with its message if it refuses the request."""
    url = os.environ.get("MMGR_REWARD_URL", "http://127.0.0.1:7873") + path
    with requests.Session() as session:
        session.trust_env = False  # A cluster's HTTP proxy cannot reach a loopback server.
        response = session.post(
            url,
            body,
            params=parameters,
            headers={"Content-Type": "application/x-npy"},
            timeout=TIMEOUT_SECONDS,
        )
    if not response.ok:
        raise RuntimeError(f"{url} returned {response.status_code}: {response.text}")
    return response.json()


def create_reward_function(device=None, shaping="progress"):
    """Return a function from a BCHW or BTCHW tensor in [0, 1], its prompts and its metadata to rewards."""

    def compute_rewards(images, prompts, metadata):
        body = io.BytesIO()
        np.save(body, images.detach().float().cpu().numpy())
        layout = "BCHW" if images.ndim == 4 else "BTCHW"
        parameters = {"id": [record["id"] for record in metadata], "layout": layout, "shaping": shaping}
        return post_request("/rewards", parameters, body.getvalue())["rewards"], {}

    return compute_rewards


if __name__ == "__main__":  # Fails if the server is down, or a problem cannot pass at the size WIDTH HEIGHT.
    post_request("/check", {"width": sys.argv[1], "height": sys.argv[2]})
