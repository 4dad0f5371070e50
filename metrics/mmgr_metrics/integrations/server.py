"""An HTTP server of rewards, for trainers in whose environment mmgr cannot be installed.

A request names records by id, so it supplies no path or reference. Its body is one uncompressed `.npy` array.
"""

import asyncio
import io
import json
import math
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from mmgr_core.errors import MmgrError
from mmgr_metrics.integrations.records import check_record_shape, compute_record_rewards
from mmgr_metrics.rewards import Shaping

Record = dict[str, Any]

CONTENT_TYPE = "application/x-npy"
_RECORD_FILE_NAMES = ("train_metadata.jsonl", "test_metadata.jsonl", "train.jsonl", "test.jsonl")
_DTYPES = (np.uint8, np.float16, np.float32)
_MAX_CONCURRENT_REQUESTS = 4  # With the size limit, this bounds the memory that request bodies use.
_BODY_TIMEOUT_SECONDS = 120
_MAX_CHECKED_SIDE, _MAX_CHECKED_FRAMES = 2048, 1024  # A check may render a solution of that shape.
_CHECK_BATCH_SIZE = 1000  # The input images of a batch are in memory together.


def load_records(directory: Path) -> dict[str, Record]:
    """Return the training and validation records of the export in `directory`, by id.

    Raises:
        MmgrError: If it has no records for rewards, a metadata file is damaged, or an input image is missing.
    """
    records = {}
    for path in filter(Path.is_file, (directory / name for name in _RECORD_FILE_NAMES)):
        try:
            for line in path.read_bytes().splitlines():
                record = json.loads(line)
                Path(record["input_path"]).stat()
                records[record["id"]] = record
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise MmgrError(
                f"{path} is damaged or was moved ({error}). Repeat its `mmgr export` command."
            ) from None
    if not records:
        raise MmgrError(
            f"{directory} has no records for rewards. "
            "Write them with `mmgr export --split train` and --format flow-grpo or flow-factory."
        )
    return records


def create_app(records: Mapping[str, Record], max_request_bytes: int) -> FastAPI:
    """Return the application that scores rollouts of `records`, in requests of up to `max_request_bytes`."""
    app = FastAPI(openapi_url=None)
    semaphore = asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)

    @app.exception_handler(MmgrError)
    async def report_error(request: Request, error: MmgrError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 422)

    @app.post("/check")
    def post_check(
        width: Annotated[int, Query(gt=0, le=_MAX_CHECKED_SIDE)],
        height: Annotated[int, Query(gt=0, le=_MAX_CHECKED_SIDE)],
        frames: Annotated[int | None, Query(gt=0, le=_MAX_CHECKED_FRAMES)] = None,
    ) -> None:
        remaining_records = iter(records.values())
        while batch := list(islice(remaining_records, _CHECK_BATCH_SIZE)):
            check_record_shape(batch, (width, height), frames, None)

    @app.post("/rewards")
    async def post_rewards(
        request: Request,
        ids: Annotated[list[str], Query(alias="id")],
        shaping: Shaping = "gate",
        layout: str | None = None,
        fps: Annotated[float | None, Query(gt=0, allow_inf_nan=False)] = None,
    ) -> dict[str, list[Any]]:
        if unknown_ids := [id_ for id_ in ids if id_ not in records]:
            raise HTTPException(404, f"No record has the id {unknown_ids[0]!r}. Serve the trainer's export.")
        async with semaphore:
            outputs = _parse_array(await _read_body(request, max_request_bytes))
            options = {"shaping": shaping, "layout": layout, "fps": fps}
            batch = await run_in_threadpool(
                compute_record_rewards, [records[id_] for id_ in ids], outputs, options
            )
        return {"rewards": batch.rewards.tolist(), "is_decided": batch.is_decided.tolist()}

    return app


async def _read_body(request: Request, max_bytes: int) -> bytearray:
    if request.headers.get("content-type") != CONTENT_TYPE:
        raise HTTPException(415, f"The Content-Type must be {CONTENT_TYPE}.")
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "The body must not be compressed. Remove the Content-Encoding.")
    size_error = HTTPException(
        413, f"The body exceeds {max_bytes:,} bytes. Send a smaller batch, or raise --max-request-mb."
    )
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise size_error
    body = bytearray()
    try:
        async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
            async for chunk in request.stream():
                if len(body) + len(chunk) > max_bytes:
                    raise size_error
                body += chunk
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_BODY_TIMEOUT_SECONDS} s.") from None
    return body


def _parse_array(body: bytearray) -> np.ndarray:
    """Return a view of `body`. `np.load` would allocate the shape that the header states."""
    header = io.BytesIO(body[:4096])
    try:
        np.lib.format.read_magic(header)
        shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
    except Exception:  # NumPy passes on several error types of Python's parser.
        raise HTTPException(400, "The body is not an array in the format of `numpy.save`.") from None
    if dtype not in _DTYPES or len(shape) not in (4, 5) or min(shape) < 1:
        raise HTTPException(
            422,
            f"The array is {dtype} {shape}. Send a batch of images or videos in uint8, float16 or float32.",
        )
    data = memoryview(body)[header.tell() :]
    if len(data) != math.prod(shape) * dtype.itemsize:
        raise HTTPException(400, f"The body has {len(data):,} bytes of data, which is not {dtype} {shape}.")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran_order else "C")
