"""Every supported encoding of an output gets the same verdict as the original."""

import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import mmgr_dataset
import mmgr_metrics
from mmgr_core.media import formats
from mmgr_core.media.arrays import convert_to_rgb
from mmgr_core.media.outputs import open_output
from mmgr_core.media.write import Video, write_output
from mmgr_dataset.tasks.maze import baselines as maze
from mmgr_dataset.tasks.sudoku import baselines as sudoku

TASKS = {"maze": (maze, {"difficulty": "easy"}), "sudoku": (sudoku, {"size": 4, "difficulty": "easy"})}


@pytest.fixture(
    scope="module", params=[(task, kind) for task in TASKS for kind in ("oracle", "cheat")], ids="-".join
)
def baseline_outputs(request):
    task, kind = request.param
    baselines, axes = TASKS[task]
    row = mmgr_dataset.sample(task, 5, **axes)
    video = getattr(baselines, f"draw_{kind}")(row, "video", random.Random(0))
    frames = [
        cv2.resize(convert_to_rgb(frame), (640, 360), interpolation=cv2.INTER_AREA) for frame in video.frames
    ]
    image = Image.fromarray(
        convert_to_rgb(getattr(baselines, f"draw_{kind}")(row, "image", random.Random(0)))
    )
    return row, frames, video.fps, image, kind == "oracle"


@pytest.fixture(scope="module")
def expected_criteria(baseline_outputs):
    """The criteria of the outputs before encoding, by modality."""
    row, frames, fps, image, _ = baseline_outputs
    return {
        "video": mmgr_metrics.score(row, frames, fps=fps).criteria,
        "image": mmgr_metrics.score(row, image).criteria,
    }


def encode_video(
    path,
    frames,
    fps,
    codec="libx264",
    pixel_format="yuv420p",
    options=None,
    quarter_turns=0,
    variable_rate=False,
    color=None,
    muxer_options=None,
):
    with av.open(str(path), "w", options=muxer_options) as container:
        stream = container.add_stream(codec, rate=round(fps), options=options or {"preset": "ultrafast"})
        context = stream.codec_context
        context.height, context.width = np.rot90(frames[0], -quarter_turns).shape[:2]
        context.pix_fmt, context.time_base = pixel_format, Fraction(1, 1000)
        stream.set_display_rotation(90 * quarter_turns)
        colorspace, color_range = color or (5, 1)
        context.colorspace, context.color_range = colorspace, color_range
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(np.rot90(image, -quarter_turns)), format="rgb24"
            )
            frame = frame.reformat(
                format=pixel_format, dst_colorspace=colorspace, dst_color_range=color_range
            )
            frame.pts, frame.time_base = (
                round((index + variable_rate * 0.7 * (index % 2)) * 1000 / fps),
                Fraction(1, 1000),
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def encode_av1(path, frames, fps):
    """Encode in a temporary thread, because SVT-AV1 sets its calling thread to SCHED_FIFO under root."""
    with ThreadPoolExecutor(1) as executor:
        executor.submit(encode_video, path, frames, fps, "libsvtav1", options={"preset": "12"}).result()


def save_animation(path, frames, fps, **options):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=1000 / fps, **options)


FAST_VP9 = {"deadline": "realtime", "cpu-used": "8"}
VIDEO_WRITERS = {
    "h264.mov": encode_video,
    "hevc.mp4": lambda *a: encode_video(
        *a, "libx265", options={"preset": "ultrafast", "x265-params": "log-level=none"}
    ),
    "vp9.webm": lambda *a: encode_video(*a, "libvpx-vp9", options=FAST_VP9),
    "av1.mkv": encode_av1,
    "ten bits.mp4": lambda *a: encode_video(*a, pixel_format="yuv420p10le", color=(1, 1)),
    "full range.mp4": lambda *a: encode_video(*a, color=(1, 2)),
    "full range 444.mp4": lambda *a: encode_video(*a, pixel_format="yuv444p", color=(1, 2)),
    "variable rate.mp4": lambda *a: encode_video(*a, variable_rate=True),
    "odd size.webm": lambda p, f, r: encode_video(
        p, [x[:-1, :-1] for x in f], r, "libvpx-vp9", options=FAST_VP9
    ),
    "tourné à gauche.mp4": lambda *a: encode_video(*a, quarter_turns=1),
    "upside down.mp4": lambda *a: encode_video(*a, quarter_turns=2),
    "animated.gif": save_animation,
    "animated.webp": lambda *a: save_animation(*a, method=0),
}


@pytest.mark.parametrize("name", VIDEO_WRITERS)
def test_verdict_is_independent_of_video_format(baseline_outputs, expected_criteria, name, tmp_path):
    row, frames, fps, _, expected_verdict = baseline_outputs
    VIDEO_WRITERS[name](tmp_path / name, frames, fps)
    result = mmgr_metrics.score(row, tmp_path / name)
    assert (result.status, result.passed) == ("scored", expected_verdict), (result.reason, result.evidence)
    assert result.criteria == expected_criteria["video"]


@pytest.mark.parametrize("name", VIDEO_WRITERS)
def test_planes_and_rgb_preserve_colors(name, tmp_path):
    frames = [np.full((96, 128, 3), (200, 40 + 30 * n, 30), np.uint8) for n in range(3)]
    VIDEO_WRITERS[name](tmp_path / name, frames, 8)
    frame = next(open_output(tmp_path / name).iter_frames())
    from_planes = frame.rgb_matrix @ [*(plane[9, 9] for plane in frame.planes), 1]
    assert from_planes == pytest.approx((200, 40, 30), abs=5)
    assert frame.to_rgb()[9, 9].tolist() == pytest.approx((200, 40, 30), abs=5)


def save_with_transparency(image, path):
    pixels = np.array(image.convert("RGBA"))
    pixels[(pixels == 255).all(axis=2)] = 0
    Image.fromarray(pixels).save(path)


def save_with_exif_rotation(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.rotate(90, expand=True).save(path, exif=exif)


IMAGE_WRITERS = {
    "alpha.png": save_with_transparency,
    "palette.png": lambda image, path: image.quantize(64).save(path),
    "sixteen bits.png": lambda image, path: cv2.imwrite(
        str(path), np.array(image)[..., ::-1].astype("u2") * 257
    ),
    "exif.jpg": save_with_exif_rotation,
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path),
    "réellement jpeg.png": lambda image, path: image.save(path, "JPEG"),
    "still.webp": lambda image, path: image.save(path, method=0),
}


@pytest.mark.parametrize("name", IMAGE_WRITERS)
def test_verdict_is_independent_of_image_format(baseline_outputs, expected_criteria, name, tmp_path):
    row, _, _, image, expected_verdict = baseline_outputs
    IMAGE_WRITERS[name](image, tmp_path / name)
    result = mmgr_metrics.score(row, tmp_path / name)
    assert (result.passed, result.criteria) == (expected_verdict, expected_criteria["image"])


def test_16_bit_grayscale_is_scaled(tmp_path):
    cv2.imwrite(str(tmp_path / "gray.png"), np.full((32, 32), 100 * 257, "u2"))
    assert open_output(tmp_path / "gray.png").pixels[0, 0].tolist() == [100] * 3


@pytest.fixture(scope="module")
def oracle_video():
    row = mmgr_dataset.sample("maze", 5, difficulty="easy")
    frames = [
        convert_to_rgb(frame)[::2, ::2].copy()
        for frame in maze.draw_oracle(row, "video", random.Random(0)).frames
    ]
    noise = np.random.default_rng(0).integers(0, 6, (30, *frames[0].shape), np.uint8)
    return row, frames + [cv2.subtract(frames[-1], grain) for grain in noise]


@pytest.mark.parametrize("name", ["index first.mp4", "index last.mp4", "clip.mkv", "clip.gif"])
def test_video_truncated_after_the_goal_is_unreadable(oracle_video, name, tmp_path):
    row, frames = oracle_video
    path = tmp_path / name
    if name.endswith("gif"):
        save_animation(path, frames[:-25], 16)
    else:
        encode_video(path, frames, 16, muxer_options={"movflags": "faststart"} if "first" in name else None)
    assert mmgr_metrics.score(row, path).passed
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    result = mmgr_metrics.score(row, path)
    assert result.status == "unreadable" and "truncated" in result.reason


def test_playlist_is_unreadable(oracle_video, tmp_path):
    row, frames = oracle_video
    encode_video(tmp_path / "other.mp4", frames, 16)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert mmgr_metrics.score(row, tmp_path / "list.mp4").status == "unreadable"


def write_png_header(path, side):
    def encode_chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + encode_chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
        + encode_chunk(b"IDAT")
    )


def write_sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)


OVERSIZED_FILE_WRITERS = {
    "wide.png": lambda path: write_png_header(path, 9000),
    "wider.png": lambda path: write_png_header(path, 10000),
    "vast.png": lambda path: write_png_header(path, 60000),
    "wide.mp4": lambda path: encode_video(path, [np.zeros((4100, 4100, 3), np.uint8)], 1),
    "long.mp4": lambda path: encode_video(
        path, [np.zeros((16, 16, 3), np.uint8)] * (formats.MAX_FRAMES + 1), 60
    ),
    "heavy.mp4": lambda path: write_sparse_file(path, formats.MAX_FILE_BYTES + 1),
    "wordy.txt": lambda path: path.write_text("up " * formats.MAX_TEXT_BYTES),
}


@pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", OVERSIZED_FILE_WRITERS)
def test_output_over_a_limit_is_unreadable(oracle_video, name, tmp_path):
    OVERSIZED_FILE_WRITERS[name](tmp_path / name)
    result = mmgr_metrics.score(oracle_video[0], tmp_path / name)
    assert result.status == "unreadable" and "limit" in result.reason


def test_bom_and_crlf_are_accepted_and_utf16_is_rejected(oracle_video, tmp_path):
    row, path = oracle_video[0], tmp_path / "answer.txt"
    answer = maze.draw_oracle(row, "text", random.Random(0))
    path.write_text(answer + "\n", encoding="utf-8-sig", newline="\r\n")
    assert mmgr_metrics.score(row, path).passed
    path.write_text(answer, encoding="utf-16")
    assert "UTF-8" in mmgr_metrics.score(row, path).reason


def test_video_encoding_is_deterministic(tmp_path):
    rng = np.random.default_rng(0)
    scene = cv2.GaussianBlur(rng.integers(0, 190, (64, 96, 3), np.uint8), (0, 0), 1.5)
    video = Video([scene + rng.integers(0, 60, scene.shape, np.uint8) for _ in range(25)], 16)
    files = set()
    for _ in range(12):
        [rng.bytes(size) for size in rng.integers(10, 90_000, 200)]  # Leaves other bytes in freed memory.
        files.add(write_output(video, tmp_path / "clip").read_bytes())
    assert len(files) == 1
