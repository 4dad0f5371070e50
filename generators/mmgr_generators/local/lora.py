"""The LoRAs that `--set lora=SOURCE` names, and what a run records about them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_core.files import hash_file
from mmgr_generators.local.lora_sources import EXPERTS, LoraFile, find_named_expert, locate_lora_files
from mmgr_generators.local.pipeline_configs import PipelineConfig
from mmgr_generators.local.sources import read_safetensors_header, report_load_errors

LORA_SETTINGS = ("lora", "lora_scale", "lora_2", "lora_scale_2", "lora_alpha")
_STRENGTH_KEYS = ("lora_alpha", "alpha_pattern", "use_rslora")
_HEADER_ALPHA_KEYS = ("lora_alpha", "alpha", "network_alpha")
_DIFFERENCE_SUFFIXES = (".diff", ".diff_m")


@dataclass(frozen=True)
class Lora:
    """One adapter for one denoiser."""

    component: str  # One of `EXPERTS`.
    path: Path
    peft_config: Mapping[str, Any]  # The adapter_config.json beside `path`, or an alpha from its header.
    sha256: str
    scale: float
    alpha: float | None  # The user's value, which replaces any stored one.
    difference_count: int  # Tensors that are added to whole weights, which most loaders drop.

    @property
    def settings(self) -> dict[str, Any]:
        """The values that a run records. The path is omitted because it differs between machines."""
        suffix = self.component.removeprefix(EXPERTS[0])
        settings: dict[str, Any] = {
            f"lora{suffix}": f"sha256:{self.sha256}",
            f"lora_scale{suffix}": self.scale,
        }
        if strength := {key: self.peft_config[key] for key in _STRENGTH_KEYS if self.peft_config.get(key)}:
            settings[f"lora_config{suffix}"] = strength
        if self.difference_count:
            settings[f"lora_differences{suffix}"] = self.difference_count
        return settings | ({} if self.alpha is None else {"lora_alpha": self.alpha})


def resolve_loras(overrides: Mapping[str, Any], config: PipelineConfig) -> list[Lora]:
    """Return the adapters that the `LORA_SETTINGS` in `overrides` select, downloading any from the Hub.

    For A14B, `lora_2` and `lora_scale_2` default to `lora` and `lora_scale`.

    Raises:
        MmgrError: A source is missing or ambiguous, or a setting does not apply to `config`.
    """
    names = [name for name in LORA_SETTINGS if name in overrides]
    if not names:
        return []
    components = EXPERTS if config.entry.architecture == "wan-a14b" else EXPERTS[:1]
    for name in names:
        if name.endswith("_2") and components != EXPERTS:
            raise MmgrError(
                f"{name} is for the low-noise expert of Wan-2.2 A14B. This model has one denoiser."
            )
        value = overrides[name]
        if name not in ("lora", "lora_2") and not (type(value) in (int, float) and math.isfinite(value)):
            raise MmgrError(f"{name} takes a number such as 0.8, not {value!r}.")
    if "lora" not in overrides and ("lora_2" not in overrides or "lora_scale" in overrides):
        raise MmgrError(f"{names[0]} requires --set lora=SOURCE.")
    files = _assign_files(overrides, "lora", components)
    if unknown := files.keys() - components:
        raise MmgrError(f"The LoRA {overrides['lora']} is for {min(unknown)}, which this model lacks.")
    if "lora_2" in overrides:
        if not (file := _assign_files(overrides, "lora_2", components).get(EXPERTS[1])):
            raise MmgrError(f"The LoRA {overrides['lora_2']} has no weights for the low-noise expert.")
        files[EXPERTS[1]] = file
    loras = []
    for component, (path, peft_config) in sorted(files.items()):
        suffix = component.removeprefix(EXPERTS[0])
        scale = float(overrides.get(f"lora_scale{suffix}", overrides.get("lora_scale", 1)))
        with report_load_errors(f"The LoRA {path}"):
            header = read_safetensors_header(path)
            metadata = header.get("__metadata__") or {}
            if alphas := [float(metadata[key]) for key in _HEADER_ALPHA_KEYS if key in metadata]:
                peft_config = peft_config or {"lora_alpha": alphas[0]}
            difference_count = sum(key.endswith(_DIFFERENCE_SUFFIXES) for key in header)
            alpha = overrides.get("lora_alpha")
            loras.append(Lora(component, path, peft_config, hash_file(path), scale, alpha, difference_count))
    return loras


def load_loras(pipeline: Any, loras: Sequence[Lora]) -> list[str]:
    """Load `loras` into the denoisers of `pipeline`. The effects of several on one denoiser add up.

    Returns:
        Messages that tell the user what was loaded, and at which strength.

    Raises:
        RunStopped: A file is unreadable, has a tensor that does not apply, or has an unknown strength.
    """
    from mmgr_generators.local.lora_injection import inject_lora

    messages = []
    for lora in loras:
        with report_load_errors(f"The LoRA {lora.path}"):
            messages.append(inject_lora(getattr(pipeline, lora.component), lora))
    return messages


def _assign_files(overrides: Mapping[str, Any], name: str, components: Sequence[str]) -> dict[str, LoraFile]:
    """Return the file of each component. A file that names no component applies to all of `components`."""
    files = locate_lora_files(str(overrides[name])) if name in overrides else {}
    if components == EXPERTS and None in files and "lora_2" not in overrides:
        files = {find_named_expert(files[None].path): files[None]}
    return {target: file for key, file in files.items() for target in ([key] if key else components)}
