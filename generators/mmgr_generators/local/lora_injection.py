"""Applying every tensor of a LoRA file to a denoiser, at the trained strength.

diffusers' loaders are not used, because they drop unrecognized tensors and guess a missing alpha.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from peft import LoraConfig
from peft.utils.other import get_pattern_key
from safetensors import safe_open

from mmgr_generators.generator import RunStopped
from mmgr_generators.local.lora import Lora
from mmgr_generators.local.lora_keys import (
    WAN_IMAGE_LAYERS,
    Role,
    index_parameter_names,
    parse_tensor_key,
    remove_wrappers,
)

# The other initializations, such as PiSSA and OLoRA, also modify the base weights, which are not saved.
_SUPPORTED_INITIALIZATIONS = (True, False, "gaussian", "eva", "orthogonal")
_ADAPTER_ROLES = {"down", "up", "alpha", "magnitude"}


@torch.no_grad()
def inject_lora(model: Any, lora: Lora) -> str:
    """Add `lora` to `model` as an unmerged adapter. Merging into bfloat16 would round small updates away.

    Returns:
        A description of what was loaded.

    Raises:
        RunStopped: The file cannot be applied whole, or its strength is unknown.
    """
    with safe_open(lora.path, "pt") as file:
        return _Injector(model, lora, file).apply_tensors()


class _Injector:
    def __init__(self, model: Any, lora: Lora, file: Any) -> None:
        self._model, self._lora, self._file = model, lora, file
        self._parameters = {remove_wrappers(name): value for name, value in model.state_dict().items()}
        # diffusers stores the PEFT configuration in the file's header, under the component's name.
        header = json.loads((file.metadata() or {}).get("lora_adapter_metadata", "{}"))
        self._config = {key.removeprefix("transformer."): value for key, value in header.items()}
        self._config = self._config or dict(lora.peft_config)
        self._keys: dict[str, dict[Role, str]] = defaultdict(dict)  # By parameter name.
        self._skipped_count = 0

    def apply_tensors(self) -> str:
        if (initialization := self._config.get("init_lora_weights", True)) not in _SUPPORTED_INITIALIZATIONS:
            raise self._build_error(
                f"was trained with init_lora_weights={initialization}, which modifies the base model. "
                "Convert it to a plain LoRA with PEFT, or merge it"
            )
        self._match_keys()
        adapters = {name: keys for name, keys in self._keys.items() if keys.keys() & _ADAPTER_ROLES}
        strengths = {name: self._compute_strength(keys) for name, keys in adapters.items()}
        updated_count = sum(self._update_parameter(name, strengths) for name in self._keys)
        if not (adapters or updated_count) and self._lora.scale:
            raise self._build_error("has no adapter, and its weights equal the model's")
        parts = []
        if adapters:
            self._add_adapter({name: self._lora.scale * value for name, value in strengths.items()})
            extremes = " to ".join(
                f"{value:.4g}" for value in sorted({min(strengths.values()), max(strengths.values())})
            )
            parts.append(f"{len(adapters)} adapted layers with a trained strength of {extremes}")
        if updated_count or not adapters:
            parts.append(f"{updated_count} changed parameters")
        message = f"{self._lora.component} has the LoRA {self._lora.path} at scale {self._lora.scale:g}: "
        message += f"{' and '.join(parts)}."
        if self._skipped_count:
            message += f" Skipped {self._skipped_count} tensors of Wan 2.1's image attention, which it lacks."
        return message

    def _match_keys(self) -> None:
        is_wan = type(self._model).__name__.startswith("Wan")
        names, unmatched_keys = index_parameter_names(self._parameters, is_wan), []
        # PEFT may save a fully trained layer twice, and its untrained copy as `original_module`.
        keys = [key for key in self._file.keys() if ".original_module." not in key]  # noqa: SIM118
        for key in keys:
            layer, role, parameter_id = parse_tensor_key(key)
            if parameter_id in names:
                other_key = self._keys[names[parameter_id]].setdefault(role, key)
                if other_key != key and role != "value":
                    raise self._build_error(f"holds several adapters, such as {other_key} and {key}")
            elif is_wan and not self._model.config.get("image_dim") and WAN_IMAGE_LAYERS.search(layer):
                self._skipped_count += 1
            else:
                unmatched_keys.append(key)
        if unmatched_keys:
            raise self._build_error(
                f"does not match {type(self._model).__name__}: {len(unmatched_keys)} of its {len(keys)} "
                f"tensors belong to another model or to an unsupported method, such as {unmatched_keys[0]}"
            )
        if not self._keys:
            raise self._build_error(f"has no tensors for {type(self._model).__name__}")

    def _compute_strength(self, keys: Mapping[Role, str]) -> float:
        """Return the factor by which training multiplied the product of a layer's two matrices."""
        if missing_roles := {"down", "up"} - keys.keys():
            raise self._build_error(
                f"has {min(keys.values())} but no {min(missing_roles)} matrix for that layer"
            )
        rank, layer = self._get_rank(keys), parse_tensor_key(keys["down"]).layer
        if self._lora.alpha is not None:
            alpha = self._lora.alpha
        elif "alpha" in keys:
            return self._read_tensor(keys["alpha"]).item() / rank
        elif "lora_alpha" in self._config:
            ranks = self._config.get("rank_pattern") or {}
            if (
                stated := ranks.get(get_pattern_key(list(ranks), layer), self._config.get("r", rank))
            ) != rank:
                raise self._build_error(
                    f"has rank {rank} in {layer}, but its configuration states {stated}. Remove an "
                    "adapter_config.json that belongs to another file, or add --set lora_alpha=N"
                )
            patterns = self._config.get("alpha_pattern") or {}
            alpha = patterns.get(get_pattern_key(list(patterns), layer), self._config["lora_alpha"])
        elif "base_model.model." in keys["down"]:  # A PeftModel, whose alpha is only in its configuration.
            raise self._build_error(
                f"has rank {rank} and does not store its alpha. Put its adapter_config.json beside it, or "
                "add --set lora_alpha=N with the value from training"
            )
        else:
            alpha = rank
        return alpha / (math.sqrt(rank) if self._config.get("use_rslora") else rank)

    def _update_parameter(self, name: str, strengths: Mapping[str, float]) -> bool:
        """Apply the tensors that are not low-rank to the parameter `name`, and return whether it changed."""
        keys, parameter, scale = self._keys[name], self._parameters[name], self._lora.scale
        if keys.keys() <= _ADAPTER_ROLES:
            return False
        value = parameter.float()
        if "value" in keys:
            value = value.lerp(self._read_tensor(keys["value"], parameter), scale)
        if "difference" in keys:
            value = value + scale * self._read_tensor(keys["difference"], parameter)
        if "up_bias" in keys:
            strength = strengths[f"{name.removesuffix('.bias')}.weight"]
            value = value + scale * strength * self._read_tensor(keys["up_bias"], parameter)
        has_changed = not torch.equal(value.type_as(parameter), parameter)
        if has_changed:
            parameter.copy_(value)
        return has_changed

    def _add_adapter(self, strengths: Mapping[str, float]) -> None:
        keys = {name.removesuffix(".weight"): self._keys[name] for name in strengths}
        ranks = {layer: self._get_rank(layer_keys) for layer, layer_keys in keys.items()}
        adapter_names = list(getattr(self._model, "peft_config", {}))
        adapter_name = "lora" + "_stacked" * len(adapter_names)
        uses_dora = any("magnitude" in layer_keys for layer_keys in keys.values())
        config = LoraConfig(
            target_modules="|".join(map(re.escape, keys)),
            rank_pattern=_group_layers(ranks),
            alpha_pattern=_group_layers(
                {layer: strengths[f"{layer}.weight"] * ranks[layer] for layer in keys}
            ),
            use_dora=uses_dora,
        )
        self._model.add_adapter(config, adapter_name)
        self._model.set_adapter([*adapter_names, adapter_name])
        for layer, layer_keys in keys.items():
            module = self._model.get_submodule(layer)
            targets: dict[Role, Any] = {"down": module.lora_A, "up": module.lora_B}
            if uses_dora:
                targets["magnitude"] = module.lora_magnitude_vector
            for role, target in targets.items():
                weight = target[adapter_name].weight
                weight.copy_(self._read_tensor(layer_keys[role], weight))

    def _get_rank(self, keys: Mapping[Role, str]) -> int:
        return self._file.get_slice(keys["down"]).get_shape()[0]

    def _read_tensor(self, key: str, target: torch.Tensor | None = None) -> torch.Tensor:
        """Return the tensor `key` in float32, with the shape and device of `target` if that is given."""
        tensor = self._file.get_tensor(key).float()
        if not tensor.isfinite().all():
            raise self._build_error(f"has NaN or infinite values in {key}, so its training diverged")
        if target is None:
            return tensor
        if tensor.shape[:1] != target.shape[:1] or tensor.numel() != target.numel():
            raise self._build_error(
                f"is for a model of another size: {key} has the shape {tuple(tensor.shape)}, "
                f"and {type(self._model).__name__} needs {tuple(target.shape)}"
            )
        return tensor.view(target.shape).to(target.device)

    def _build_error(self, description: str) -> RunStopped:
        return RunStopped(f"The LoRA {self._lora.path} {description}.")


def _group_layers(values: Mapping[str, float]) -> dict[str, float]:
    """Return one PEFT pattern for each distinct value. A pattern for each layer would take quadratic time."""
    layers = defaultdict(list)
    for layer, value in values.items():
        layers[value].append(re.escape(layer))
    return {f"^({'|'.join(names)})": value for value, names in layers.items()}
