"""A mock of every hosted generator's API, which records each request that it processes."""

import io
import re
from base64 import b64encode, urlsafe_b64decode
from dataclasses import dataclass
from email import message_from_bytes
from uuid import uuid4

from PIL import Image

from tests.loopback import Response, make_error_reply, make_gemini_reply, make_openai_reply

MP4_SIGNATURE, PNG_SIGNATURE = b"\0\0\0\x18ftypmp42", b"\x89PNG\r\n\x1a\n"


@dataclass
class ReceivedRequest:
    id: str
    fields: dict
    image_bytes: bytes | None
    poll_count: int = 0
    outcome: str | None = None  # Overrides the service's outcome for this job.

    @property
    def image(self):
        return Image.open(io.BytesIO(self.image_bytes))


class Service:
    """Each output is a file signature followed by the id of its request."""

    def __init__(self, polls_until_done=2, default_outcome="done", version=None):
        self.jobs = {}
        self.outcomes = []  # The outcomes of the next jobs, in order of submission.
        self.served_models = []
        self.polls_until_done, self.default_outcome, self.version = polls_until_done, default_outcome, version
        self.faults = {"create": [], "poll": []}  # One entry per request: a Response, or a function of one.

    def __call__(self, request):
        path = request.path.partition("?")[0]
        if path.endswith("/v1/models"):
            return Response({"object": "list", "data": [{"id": name} for name in self.served_models]})
        is_poll = request.method == "GET" or path.endswith(":fetchPredictOperation")
        faults = self.faults["poll" if is_poll else "create"]
        fault = faults.pop(0) if faults else None
        if isinstance(fault, Response):
            return fault
        response = self._handle_poll(request, path) if is_poll else self._handle_submission(request, path)
        return fault(response) if fault else response

    def _record_request(self, fields, image_bytes):
        id_ = uuid4().hex
        self.jobs[id_] = ReceivedRequest(
            id_, fields, urlsafe_b64decode(image_bytes) if isinstance(image_bytes, str) else image_bytes
        )
        self.jobs[id_].outcome = self.outcomes.pop(0) if self.outcomes else None
        return id_

    def _handle_submission(self, request, path):
        if path.endswith(("/videos", "/images/edits")):
            fields = _parse_form(request)
            id_ = self._record_request(
                fields, fields.pop("input_reference", None) or fields.pop("image", None)
            )
            if path.endswith("/videos"):
                return Response({"id": id_, "status": "queued"})
            usage = {"input_tokens": 1000, "output_tokens": 4000}
            return Response(
                {
                    "data": [{"b64_json": _encode_output(PNG_SIGNATURE, id_)}],
                    "usage": usage,
                    "model": self.version,
                }
            )
        body = request.json
        if path.startswith("/fal/"):
            data_uri = body.get("image_url") or body.get("start_image_url") or body.get("image_urls", [""])[0]
            id_ = self._record_request(body, data_uri.partition(",")[2] or None)
            url = f"http://{request.headers['host']}{'/'.join(path.split('/')[:4])}/requests/{id_}"
            urls = {"response_url": url, "status_url": f"{url}/status", "cancel_url": f"{url}/cancel"}
            return Response({"request_id": id_, "status": "IN_QUEUE", **urls})
        if path.endswith(":predictLongRunning"):
            instance = body["instances"][0]
            id_ = self._record_request(
                instance | body["parameters"], instance.get("image", {}).get("bytesBase64Encoded")
            )
            return Response({"name": f"{path[path.index('projects') :].partition(':')[0]}/operations/{id_}"})
        if path.endswith("/interactions"):
            parts = body["input"][0].get("content", body["input"])
            return Response({"id": self._record_request(body, parts[0].get("data")), "status": "in_progress"})
        if path.endswith("/chat/completions"):
            url = body["messages"][0]["content"][0]["image_url"]["url"]
            return make_openai_reply(self._record_request(body, url.partition(",")[2]), version=self.version)(
                request
            )
        id_ = self._record_request(body, body["contents"][0]["parts"][0]["inlineData"]["data"])
        if "responseModalities" not in body["generationConfig"]:
            return make_gemini_reply(id_, version=self.version)(request)
        draft = {
            "thought": True,
            "inlineData": {"mimeType": "image/png", "data": _encode_output(PNG_SIGNATURE, "draft")},
        }
        final = {"inlineData": {"mimeType": "image/png", "data": _encode_output(PNG_SIGNATURE, id_)}}
        return make_gemini_reply(parts=[draft, final, draft], version=self.version)(request)

    def _handle_poll(self, request, path):
        name = request.json["operationName"] if request.method == "POST" else path
        job = self.jobs.get(re.search(r"[0-9a-f]{32}", name)[0])
        if job is None:
            return make_error_reply(404, "No such job.")
        if path.endswith("/content"):
            return Response(
                (PNG_SIGNATURE if "image_urls" in job.fields else MP4_SIGNATURE) + job.id.encode()
            )
        job.poll_count += 1
        outcome = (
            (job.outcome or self.default_outcome) if job.poll_count >= self.polls_until_done else "running"
        )
        video_data = _encode_output(MP4_SIGNATURE, job.id)
        if path.startswith("/fal/"):
            return _poll_fal_job(request, path, job, outcome)
        if "/videos/" in path:
            body = {
                "running": {"status": "in_progress"},
                "done": {"status": "completed"},
                "refused": {"status": "failed", "error": {"code": "moderation_blocked", "message": "No."}},
                "failed": {"status": "failed", "error": {"code": "internal_error", "message": "Oops."}},
                "overloaded": {"status": "failed", "error": {"code": 503, "message": "Busy."}},
            }[outcome]
            return Response({"id": job.id, "model": self.version or job.fields["model"], **body})
        if "/interactions/" in path:
            video = {"type": "video", "mime_type": "video/mp4", "data": video_data}
            steps = [{"type": "model_output", "content": [video]}]
            body = {
                "running": {"status": "in_progress"},
                "done": {"status": "completed", "steps": steps, "usage": {"total_input_tokens": 1000}},
                "refused": {"status": "failed", "errors": [{"message": "Prohibited content."}]},
                "failed": {"status": "failed", "errors": [{"message": "Oops."}]},
                "overloaded": {
                    "status": "failed",
                    "errors": [{"code": "resource_exhausted", "message": "Busy."}],
                },
            }[outcome]
            return Response({"id": job.id, "model": self.version or job.fields["model"], **body})
        body = {
            "running": {},
            "done": {"done": True, "response": {"videos": [{"bytesBase64Encoded": video_data}]}},
            "refused": {
                "done": True,
                "response": {"raiMediaFilteredCount": 1, "raiMediaFilteredReasons": ["No."]},
            },
            "failed": {"done": True, "error": {"code": 13, "message": "Oops."}},
            "overloaded": {"done": True, "error": {"code": 8, "message": "Busy."}},
        }[outcome]
        return Response({"name": name, **body})


def _poll_fal_job(request, path, job, outcome):
    if not re.fullmatch(r"/fal/[^/]+/[^/]+/requests/\w+(/status)?", path):
        return Response({"detail": "Method Not Allowed"}, 405)
    if path.endswith("/status"):
        is_running = outcome == "running"
        return Response(
            {"status": "IN_PROGRESS" if is_running else "COMPLETED", "logs": None}, 202 if is_running else 200
        )
    if outcome == "done":
        file = {"url": f"http://{request.headers['host']}/files/{job.id}/content"}
        return Response({"images": [file]} if "image_urls" in job.fields else {"video": file})
    status, error_type = {
        "refused": (422, "content_policy_violation"),
        "failed": (500, "internal_server_error"),
        "overloaded": (503, "downstream_service_unavailable"),
    }[outcome]
    return Response(
        {"detail": [{"loc": ["body"], "msg": "Oops.", "type": error_type, "input": job.fields}]}, status
    )


def _encode_output(signature, id_):
    return b64encode(signature + id_.encode()).decode()


def _parse_form(request):
    message = message_from_bytes(
        f"content-type: {request.headers['content-type']}\n\n".encode() + request.body
    )
    parts = {part.get_param("name", header="content-disposition"): part for part in message.get_payload()}
    return {
        name: part.get_payload(decode=True) if part.get_filename() else part.get_payload(decode=True).decode()
        for name, part in parts.items()
    }
