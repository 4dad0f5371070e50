"""The catalog of generator and judge models, loaded from `models.yaml`."""

import os
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Literal, Self, cast, get_args

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from mmgr_core.errors import MmgrError
from mmgr_core.modality import Modality
from mmgr_core.versioned_model import VersionedModel

Backend = Literal[
    "gemini",
    "vertex",
    "openai",
    "azure",
    "compatible",
    "sglang",
    "vllm-omni",
    "fal",
    "diffusers",
    "transformers",
]
BACKENDS: tuple[Backend, ...] = get_args(Backend)
USER_MODELS_VARIABLE = "MMGR_MODELS"

_LOCAL_BACKENDS: tuple[Backend, ...] = ("diffusers", "transformers")
SELF_HOSTED_BACKENDS: tuple[Backend, ...] = ("sglang", "vllm-omni")
_MILLION = 1_000_000


class Price(BaseModel):
    """US dollars per second of video, per image, and per million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    second: NonNegativeFloat = 0
    image: NonNegativeFloat = 0
    input: NonNegativeFloat = 0
    output: NonNegativeFloat = 0

    def compute_cost(
        self, *, seconds: float = 0, images: int = 0, input_tokens: int = 0, output_tokens: int = 0
    ) -> float:
        """Compute the cost of a request.

        Args:
            seconds: Duration of the generated video.
            images: Number of generated images.
            input_tokens: Number of prompt tokens.
            output_tokens: Number of completion tokens, including reasoning tokens.

        Returns:
            The cost in US dollars.
        """
        tokens = input_tokens * self.input + output_tokens * self.output
        return seconds * self.second + images * self.image + tokens / _MILLION

    def __str__(self) -> str:
        parts = (
            self.second and f"${self.second:.{2 if self.second == round(self.second, 2) else 4}f} a second",
            self.image and f"${self.image:g} an image",
            (self.input or self.output)
            and f"${self.input:.2f} in, ${self.output:.2f} out per million tokens",
        )
        return ", ".join(part for part in parts if isinstance(part, str)) or "free"


class FalEndpoint(BaseModel):
    """The request format of a model on fal, which differs between models."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    image_field: str = "image_url"  # A name that ends in `_urls` takes a list.
    text_to_video: str | None = None  # The endpoint for tasks without an input image.
    seconds: tuple[int, int] = (1, 120)  # The minimum and maximum duration.
    takes_seed: bool = True
    arguments: dict[str, JsonValue] = {}  # Sent with every request. The price assumes these values.


class PipelineEntry(BaseModel):
    """How an open model is loaded and called with diffusers."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    image_class: str | None = None  # The pipeline class for tasks with an input image.
    text_class: str | None = None  # The class that runs the same weights without one.
    text_to_video: str | None = None  # The entry for tasks without one, if that needs other weights.
    settings: dict[str, JsonValue] = {}  # The defaults, which `--set` overrides.

    base_model: str | None = None  # The Hub id of the weights, if it is not the entry's id.
    loras: dict[str, str] = {}  # Adapters that are part of this model, as `lora` and `lora_2` name them.
    unused_components: tuple[str, ...] = ()  # Neither downloaded nor loaded.
    use_euler_scheduler: bool = False  # Flow-matching Euler with uniform steps, instead of the checkpoint's.
    scheduler_config: dict[str, JsonValue] = {}  # Overrides of the scheduler's configuration.
    index_key: str | None = None  # Another checkpoint of this class matches only if its index sets this key.

    # A pipeline would silently round a size or a frame count that violates these.
    size_multiple: PositiveInt = 16
    frame_stride: PositiveInt = 1  # num_frames is min_frames plus a multiple of this.
    min_frames: PositiveInt = 1
    max_frames: PositiveInt | None = None
    max_input_pixels: PositiveInt | None = None

    family: Literal["wan", "qwen", "other"] = "other"  # Selects the model-specific optimizations.
    architecture: Literal["wan-a14b", "wan-5b", "qwen-edit", "qwen-edit-plus"] | None = (
        None  # The cost model.
    )


class CatalogEntry(BaseModel):
    """One model's entry in a catalog file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    modality: Modality
    served: dict[Backend, date | None] = Field(min_length=1)
    aliases: tuple[str, ...] = ()
    paper: str | None = None  # The model's name or role in the paper.
    successor: str | None = None
    location: str | None = None  # The Vertex region, where it is not `global`.
    price: Price | None = None
    fal: FalEndpoint = FalEndpoint()
    pipeline: PipelineEntry | None = None
    note: str = ""

    @model_validator(mode="after")
    def _validate_pipeline(self) -> Self:
        if self.pipeline and not (self.pipeline.image_class or self.pipeline.text_class):
            raise ValueError("pipeline requires image_class or text_class")
        if self.pipeline and "size" not in self.pipeline.settings:
            raise ValueError("pipeline requires a size in its settings")
        return self


class Catalog(VersionedModel):
    """The contents of a catalog file: entries by model id, and the date on which they were verified."""

    checked: date | None = None
    models: dict[str, CatalogEntry]


@dataclass(frozen=True)
class Model:
    """One model on one back end. `entry` is None for an id that the catalog lacks."""

    backend: Backend
    id: str
    entry: CatalogEntry | None = None

    @property
    def name(self) -> str:
        """The shortest unambiguous name of this model, under which results are reported."""
        is_default = self.entry and self.backend == next(iter(self.entry.served))
        return self.id if is_default else f"{self.backend}:{self.id}"

    @property
    def modality(self) -> Modality | None:
        """The output modality, or None if the catalog does not list the model."""
        if self.entry:
            return self.entry.modality
        return "text" if self.backend == "transformers" else None

    @property
    def is_hosted(self) -> bool:
        """Whether the model is called over HTTP, as opposed to being loaded in this process."""
        return self.backend not in _LOCAL_BACKENDS

    @property
    def price(self) -> Price | None:
        """The price, or None if it is unknown."""
        if not self.is_hosted:
            return Price()
        price = self.entry.price if self.entry else None
        return price or (Price() if self.backend in SELF_HOSTED_BACKENDS else None)

    @property
    def is_free(self) -> bool:
        """Whether the price is known to be zero, so that repeating a request costs nothing."""
        return self.price == Price()

    @property
    def retirement_date(self) -> date | None:
        """The retirement date on this back end, or None if none is announced."""
        return self.entry.served.get(self.backend) if self.entry else None

    @property
    def is_retired(self) -> bool:
        """Whether the retirement date has passed."""
        return self.retirement_date is not None and self.retirement_date <= date.today()

    def require_price(self) -> Price:
        """Return the price, which enforcing a cost limit requires.

        Raises:
            MmgrError: The catalog has no price for this model.
        """
        if self.price is None:
            raise MmgrError(
                f"The price of {self.name} is not known, so a cost cap cannot be kept. Drop the cap, or "
                f"give the price in a file named in {USER_MODELS_VARIABLE}; `mmgr models --help` shows how."
            )
        return self.price

    def require_served(self) -> None:
        """Verify that the model is not retired.

        Raises:
            MmgrError: The model is retired. The message names its successor.
        """
        if not (self.entry and self.is_retired):
            return
        alternatives = [Model(backend, self.id, self.entry) for backend in self.entry.served]
        names = " or ".join(other.name for other in alternatives if not other.is_retired)
        successor = self.entry.successor
        raise MmgrError(
            f"{self.id} was retired from {self.backend} on {self.retirement_date}. "
            + (
                f"Its successor is {successor}, which is another model."
                if successor
                else "It has no successor."
            )
            + (f" It may still be served as {names}." if names else "")
        )

    def require_matching_version(self, version: str | None) -> None:
        """Verify that the service did not substitute another model, as some do after a retirement.

        Args:
            version: The model version in the response, or None if the response has none.

        Raises:
            MmgrError: `version` identifies a different model.
        """
        is_exact = self.entry or self.backend in ("gemini", "vertex")  # Other ids may be deployment names.
        if not version or not is_exact or self.id.endswith("-latest"):
            return
        version = version.rpartition("/")[2]
        if not version.startswith(self.id.rpartition("/")[2].removesuffix("-preview")):
            raise MmgrError(
                f"{self.name} was asked, but {version} answered. To use that model, "
                f"name it: {self.backend}:{version}."
            )


def load_built_in_catalog() -> Catalog:
    """Load the catalog that this package contains."""
    return _load_catalog_file(Path(__file__).with_name("models.yaml"))


def load_catalog() -> Catalog:
    """Load the built-in catalog, merged with the file named in `MMGR_MODELS`.

    A user's entry replaces the built-in one with the same id, but inherits its `pipeline` if it has none.

    Raises:
        MmgrError: The user's file is unreadable or invalid.
    """
    built_in = load_built_in_catalog()
    if not (user_path := os.environ.get(USER_MODELS_VARIABLE)):
        return built_in
    models = dict(built_in.models)
    for id_, entry in _load_catalog_file(Path(user_path)).models.items():
        pipeline = entry.pipeline or models.get(id_, entry).pipeline
        models[id_] = entry.model_copy(update={"pipeline": pipeline})
    return Catalog(checked=built_in.checked, models=models)


def find_model(name: str) -> Model:
    """Resolve a model name, whether or not the model is retired.

    Args:
        name: A catalog id, an alias or `backend:id`.

    Returns:
        The model on the named back end, or on its default back end.

    Raises:
        MmgrError: `name` is not in the catalog and has no back end prefix.
    """
    entries = load_catalog().models
    ids = {known.lower(): id_ for id_, entry in entries.items() for known in (*entry.aliases, id_)}
    prefix, separator, remainder = name.strip().partition(":")
    backend = cast(Backend, prefix.lower()) if separator and prefix.lower() in BACKENDS else None
    requested_id = remainder.strip() if backend else name.strip()
    if id_ := ids.get(requested_id.lower()):
        entry = entries[id_]
        if backend is None or backend in entry.served:
            return Model(backend or next(iter(entry.served)), id_, entry)
        return Model(backend, requested_id, entry if requested_id == id_ else None)
    if backend and requested_id:
        return Model(backend, requested_id)
    suggestions = get_close_matches(requested_id.lower(), ids, n=1, cutoff=0.75)
    raise MmgrError(
        f"There is no model '{name}'."
        + (f" Did you mean '{suggestions[0]}'?" if suggestions else "")
        + f" `mmgr models` lists the known ones. Name any other as backend:id, with {', '.join(BACKENDS)}."
    )


def get_model(name: str) -> Model:
    """Resolve the name of a model that is still served.

    Args:
        name: A catalog id, an alias or `backend:id`.

    Returns:
        The model on the named back end, or on its default back end.

    Raises:
        MmgrError: The model is unknown or retired.
    """
    model = find_model(name)
    model.require_served()
    return model


@cache
def _load_catalog_file(path: Path) -> Catalog:
    try:
        return Catalog.model_validate(yaml.safe_load(path.read_bytes()) or {})
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"])) or "models"
        raise MmgrError(f"{path}: {field_path}: {first_error['msg']}") from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise MmgrError(f"The models file {path} cannot be read: {error}") from None
