"""The tensor names that trainers give a LoRA, and the layers of a diffusers model that they refer to."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Role = Literal["down", "up", "up_bias", "alpha", "magnitude", "difference", "value"]

# Each suffix has a role, and the parameter that it modifies relative to its layer. PEFT may insert the
# adapter's name.
_SUFFIXES: tuple[tuple[str, Role, str], ...] = (
    (r"\.lora_A(\.\w+)?\.weight|[._]lora[._]down\.weight", "down", ".weight"),
    (r"\.lora_B(\.\w+)?\.weight|[._]lora[._]up\.weight", "up", ".weight"),
    (r"\.lora_B(\.\w+)?\.bias", "up_bias", ".bias"),
    (r"\.(lora_)?alpha", "alpha", ".weight"),
    (r"\.lora_magnitude_vector(\.\w+)*", "magnitude", ".weight"),
    (r"\.diff_m|\.modulation\.diff", "difference", ".modulation"),
    (r"\.diff_b", "difference", ".bias"),
    (r"\.diff", "difference", ".weight"),
    (r"", "value", ""),
)
_PREFIXES = re.compile(
    r"^((base_model|model|module|pipe|dit2?|diffusion_model|transformer)\.|lora_(unet|transformer)_+)*"
)
_WRAPPERS = re.compile(
    r"\b(base_layer|modules_to_save(\.default)?|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\."
)

# diffusers' names, and those of Wan's own code, which DiffSynth, ComfyUI, musubi and LightX2V use.
_ORIGINAL_WAN_NAMES = {
    r"\.attn1\.": ".self_attn.",
    r"\.attn2\.": ".cross_attn.",
    r"\.to_([qkv])\.": r".\1.",
    r"\.to_out\.0\.": ".o.",
    r"\.ffn\.net\.(\d)(\.proj)?\.": r".ffn.\1.",
    r"(?<=\d)\.norm2\.": ".norm3.",
    r"^condition_embedder\.(text|time)_embedder\.linear_1": r"\1_embedding.0",
    r"^condition_embedder\.(text|time)_embedder\.linear_2": r"\1_embedding.2",
    r"^condition_embedder\.time_proj": "time_projection.1",
    r"^proj_out": "head.head",
    r"^scale_shift_table": "head.modulation",
    r"scale_shift_table": "modulation",
    r"\.add_([kv])_proj\.": r".\1_img.",
    r"\.norm_added_k\.": ".norm_k_img.",
    r"^condition_embedder\.image_embedder\.norm1": "img_emb.proj.0",
    r"^condition_embedder\.image_embedder\.ff\.net\.0\.proj": "img_emb.proj.1",
    r"^condition_embedder\.image_embedder\.ff\.net\.2": "img_emb.proj.3",
    r"^condition_embedder\.image_embedder\.norm2": "img_emb.proj.4",
}
# Wan 2.1's image attention, in either naming. Wan 2.2 has none, but LoRAs that derive from 2.1 still do.
WAN_IMAGE_LAYERS = re.compile(r"[kv]_img|img_emb|attn2.(add_[kv]_proj|norm_added_k)|image_embedder")


class TensorKey(NamedTuple):
    layer: str  # In the trainer's naming, without prefixes.
    role: Role  # "difference" is added to the parameter, and "value" replaces it.
    parameter_id: str  # A key of `index_parameter_names`.


def parse_tensor_key(key: str) -> TensorKey:
    """Return the meaning of `key`. Any name that is no part of an adapter is that of a whole parameter."""
    name = _PREFIXES.sub("", remove_wrappers(key))
    return next(
        TensorKey(name[: match.start()], role, _flatten_name(name[: match.start()] + parameter))
        for pattern, role, parameter in _SUFFIXES
        if (match := re.search(f"({pattern})$", name))
    )


def index_parameter_names(names: Iterable[str], is_wan: bool) -> dict[str, str]:
    """Return the parameter of `names` that each possible `TensorKey.parameter_id` refers to."""
    index = {}
    for name in names:
        original = name
        for pattern, replacement in _ORIGINAL_WAN_NAMES.items() if is_wan else ():
            original = re.sub(pattern, replacement, original)
        index[_flatten_name(name)] = index[_flatten_name(original)] = name
    return index


def remove_wrappers(name: str) -> str:
    """Return `name` without the segments that PEFT, FSDP, checkpointing and compilation insert."""
    return _WRAPPERS.sub("", name)


def _flatten_name(name: str) -> str:
    return name.replace(".", "_")  # As musubi and other kohya-style trainers do.
