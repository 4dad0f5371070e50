import json
import os
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import huggingface_hub

KEY = "dummy-key-0123456789"
# A self-signed certificate whose key was discarded. The server is plain HTTP, but every SDK client still
# loads the trusted certificates, which is slow with the full bundle.
_CERTIFICATE_PATH = Path(__file__).with_name("certificate.pem")


@dataclass
class Request:
    method: str
    path: str
    headers: dict  # Names in lower case.
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: object = None  # Bytes are sent as they are; anything else as JSON.
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0  # A delay above MMGR_TIMEOUT causes a timeout.
    drop: bool = False  # Close the connection without a response.


class Loopback:
    """An HTTP server that returns `responses` in order, repeating the last.

    Each is a Response or a function of the Request. Inside `with`, every back end of this process and its
    children points at this server, with a dummy key.
    """

    def __init__(self, *responses):
        self.responses = list(responses)
        self.requests = []
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.loopback = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "GOOGLE_API_KEY": "",
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_OAUTH_ACCESS_TOKEN": KEY,  # With a token, nothing seeks default credentials.
            "GOOGLE_CLOUD_PROJECT": "loopback",
            "GOOGLE_CLOUD_LOCATION": "",
            "GOOGLE_VERTEX_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "AZURE_OPENAI_API_KEY": KEY,
            "AZURE_OPENAI_ENDPOINT": self.url,
            "COMPATIBLE_API_KEY": KEY,
            "COMPATIBLE_BASE_URL": f"{self.url}/v1",
            "SGLANG_API_KEY": KEY,
            "SGLANG_BASE_URL": f"{self.url}/v1",
            "VLLM_OMNI_API_KEY": KEY,
            "VLLM_OMNI_BASE_URL": f"{self.url}/v1",
            "FAL_KEY": KEY,
            "FAL_BASE_URL": f"{self.url}/fal",
            "no_proxy": "127.0.0.1",
            "SSL_CERT_FILE": str(_CERTIFICATE_PATH),
        }
        self._patch = patch.dict(os.environ, self.environment)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()
        huggingface_hub.close_session()  # Its global client keeps the `SSL_CERT_FILE` that it started with.
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def handle_request(self, request):
        with self._lock:
            self.requests.append(request)
            handler = self.responses.pop(0) if len(self.responses) > 1 else self.responses[0]
        response = handler(request) if callable(handler) else handler
        self._closing.wait(response.delay)
        return response


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        length = int(self.headers.get("content-length", 0))
        try:
            body = self.rfile.read(length)
            if len(body) < length:  # The client died while sending.
                return
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = self.server.loopback.handle_request(Request(self.command, self.path, headers, body))
            if response.drop:
                return
            data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            self.send_response(response.status)
            for name, value in {"content-type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)
        except ConnectionError:  # The client stopped waiting.
            pass

    do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = respond

    def log_message(self, *_):
        pass
