"""`run.json`: the model that generated a run, and the outputs that are expected."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from mmgr_core.hashing import hash_json
from mmgr_core.modality import Modality
from mmgr_core.redaction import redact_settings
from mmgr_core.versioned_model import VersionedModel

MANIFEST_FILE = "run.json"
MAX_SAMPLES = 1000


def hash_template(template: str) -> str:
    """Return the hash that identifies a prompt template in summaries and submissions."""
    return hash_json(template)[:12]


class ExpectedTask(BaseModel):
    model_config = ConfigDict(extra="forbid")

    edition: str
    ids: list[str] | None = None  # None expects every instance; a list makes the task partial.
    prompt_template: str | None = None  # From `--prompts`. None means the dataset's prompts.


class RunManifest(VersionedModel):
    model: str
    modality: Modality | None = None  # None: inferred from the files.
    samples: int | None = Field(default=None, ge=1, le=MAX_SAMPLES)  # None: the highest count found.
    tasks: dict[str, ExpectedTask] = {}
    settings: dict[str, JsonValue] = {}
    baseline: bool = False  # Rendered procedurally, not by a model.
    fast: bool = False  # Generated with lossy optimizations, so it is ranked separately.
    equivalent_versions: list[str] = []  # The model versions that `--same-model` declared equivalent.

    @property
    def prompt_hashes(self) -> dict[str, str]:
        """The hash of the template of each task that does not use the dataset's prompts."""
        return {
            name: hash_template(task.prompt_template)
            for name, task in self.tasks.items()
            if task.prompt_template
        }

    @field_validator("settings")
    @classmethod
    def _redact_settings(cls, settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
        return redact_settings(settings)
