import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mmgr_app.commands import PortOption
from mmgr_core.errors import require_extra


def run_serve_rewards(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A flow-grpo or flow-factory export.")],
    host: Annotated[str, typer.Option(help="The address to bind. There is no authentication.")] = "127.0.0.1",
    port: PortOption = 7873,
    max_request_mb: Annotated[
        int, typer.Option(min=1, metavar="N", help="The limit of a request body.")
    ] = 512,
) -> None:
    """Serve rewards over HTTP, to a trainer in another Python environment."""
    require_extra("server", "fastapi", "uvicorn")
    import uvicorn

    from mmgr_metrics.integrations.server import create_app, load_records

    records = load_records(directory)
    server = uvicorn.Server(uvicorn.Config(create_app(records, max_request_mb * 10**6), log_level="warning"))
    family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with socket.create_server((host, port), family=family) as listener, suppress(KeyboardInterrupt):
        url = f"http://{url_host}:{listener.getsockname()[1]}"
        print(f"Serving rewards for {len(records):,} problems at {url} until Ctrl-C.", flush=True)
        server.run([listener])
