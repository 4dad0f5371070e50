"""The interface between the runner and a generator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from PIL import Image

from mmgr_core.errors import MmgrError
from mmgr_core.media.write import Content
from mmgr_core.modality import Modality
from mmgr_dataset.rows import Row
from mmgr_dataset.task import Task

Size = tuple[int, int]  # Width and height.


class Refused(Exception):
    """The model declined the request. The refusal is recorded, scored as a failure, and not retried."""


class RunStopped(MmgrError):
    """An error that would affect every later sample, and stops the run. Any other exception fails one
    sample.
    """


@dataclass(frozen=True)
class Request:
    prompt: str
    image: Image.Image | None  # Padded to the generator's `get_input_size`; None for text to video.
    seed: int
    row: Row  # It holds the answer, so only baselines may read it.


@dataclass(frozen=True)
class Result:
    content: Content | None  # None if the model refused, or if the result is a job.
    reason: str = ""  # Why the model refused, or why the output is truncated.
    model_version: str | None = None
    cost_usd: float | None = None  # None where the service reported no usage.
    settings: Mapping[str, Any] = field(default_factory=dict)  # Settings specific to this output.
    job_id: str | None = None  # An asynchronous job whose output is downloaded later.
    notes: Sequence[str] = ()  # Messages for the user. The executor prints each distinct one once.

    @classmethod
    def from_job_id(cls, job_id: str | None) -> Self:
        if not job_id:
            raise ValueError("the response contains no job id")
        return cls(None, job_id=job_id)


class Generator(ABC):
    """A model or baseline that turns a `Request` into a `Result`.

    A run can be resumed only by a generator with the same `name`, `modality`, `settings`, `baseline` and
    `fast`. The constructor must be cheap, because `--dry-run` calls it: load weights in `prepare_run`.
    """

    name: str
    modality: Modality
    settings: Mapping[str, Any] = {}
    baseline = False
    fast = False
    takes_seed = True
    model_version: str | None = None  # If it is known in advance, a run of another version is refused early.
    notes: Sequence[str] = ()  # Messages for the user, set by `prepare_run`.
    workers: int | None = None  # Concurrent calls on threads. None calls on the main thread.

    def get_skip_reason(self, task: Task) -> str | None:
        """Return why this generator cannot run `task`, or None if it can."""
        return None if self.modality in task.modalities else f"it has no {self.modality} form"

    def get_input_size(self, size: Size) -> Size:
        """Return the size to which an input image of `size` is padded for the model."""
        return size

    def needs_other_weights(self, task: Task) -> bool:
        """Return whether `task` needs weights that replace the loaded ones, which makes interleaving slow."""
        return False

    def describe_resources(self, output_counts: Mapping[str, int]) -> list[str]:
        """Return lines on the local time and memory that `output_counts`, keyed by task, will need."""
        return []

    def prepare_run(self, prompts: Mapping[str, Mapping[str, str]]) -> None:  # noqa: B027
        """Load the model and validate `prompts`, keyed by task and id, before the first request.

        Raises:
            MmgrError: The run cannot succeed.
        """

    @abstractmethod
    def generate(self, request: Request) -> Result:
        """Generate one output.

        Args:
            request: The prompt, the input image and the seed.

        Returns:
            The output, with the model's version if it is known.

        Raises:
            Refused: The model declined.
            RunStopped: No later request can succeed.
        """
