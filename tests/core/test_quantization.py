"""Float frames give the same pixels on every device, in every type and layout."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from mmgr_core.errors import UnreadableOutput  # noqa: E402
from mmgr_core.media import arrays  # noqa: E402
from mmgr_core.media.outputs import open_output  # noqa: E402


class DeviceTensor(torch.Tensor):
    """Stands in for a tensor on a GPU, and records each transfer."""

    is_cpu = False
    transfers = []

    def cpu(self):
        self.transfers.append((self.dtype, self.numel()))
        return self.as_subclass(torch.Tensor)


def move_to_device(tensor):
    return tensor.cuda() if torch.cuda.is_available() else tensor.as_subclass(DeviceTensor)


def read_frames(source, **options):
    return np.stack([frame.to_rgb() for frame in open_output(source, 16, **options).iter_frames()])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16, torch.float64])
@pytest.mark.parametrize("overshoot", [1, 1.4])
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2), (3, 0, 1, 2)])
def test_pixels_are_rounded_and_clipped(monkeypatch, dtype, overshoot, axes):
    monkeypatch.setattr(arrays, "_MAX_CHUNK_VALUES", 5000)
    levels = np.random.default_rng(0).integers(0, 256, (5, 32, 48, 3))
    video = torch.tensor((levels / 127.5 - 1) * overshoot).to(dtype)
    exact = np.clip((video.double().numpy() + 1) * 127.5, 0, 255)
    source = video.permute(axes).contiguous().requires_grad_()
    for tensor in (source, move_to_device(source)):
        assert np.abs(read_frames(tensor, value_range=(-1, 1)) - exact).max() < 0.501


def test_a_clip_leaves_its_device_once_as_uint8(monkeypatch):
    monkeypatch.setattr(DeviceTensor, "transfers", [])
    video = torch.rand(5, 3, 32, 48)
    read_frames(video.as_subclass(DeviceTensor))
    assert DeviceTensor.transfers == [(torch.uint8, video.numel())]


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf, 2.1, -2.1])
def test_one_invalid_value_makes_a_clip_unreadable(value):
    video = torch.zeros(5, 3, 32, 48)
    video[3, 1, 7, 9] = value
    for tensor in (video, move_to_device(video)):
        with pytest.raises(UnreadableOutput):
            read_frames(tensor, value_range=(-1, 1))
