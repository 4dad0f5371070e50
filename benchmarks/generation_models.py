"""The real Wan and Qwen pipeline classes with random weights: full size for timing, or tiny for the CPU."""

import string
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil

from mmgr_core.providers.catalog import find_model
from mmgr_generators.local.loading import ImageOnlyProcessor
from mmgr_generators.local.pipeline_configs import PipelineConfig, resolve_config

CONFIGS = {
    name: resolve_config(find_model(name).id)
    for name in ("wan-2.2", "wan-2.2-t2v", "wan-2.2-5b", "qwen-image", "qwen-image-edit-2511")
}
TINY_SETTINGS = {
    "video": {"size": "96x64", "num_frames": 9, "num_inference_steps": 4, "dtype": "float32"},
    "image": {"size": "128x64", "num_inference_steps": 2, "dtype": "float32"},
}

_QWEN_SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
_QWEN_SPECIAL_TOKENS += ["<|image_pad|>", "<|video_pad|>"]


def build_random_pipeline(
    name: str, tiny: bool, dtype: torch.dtype = torch.float32, device: str = "cpu"
) -> Any:
    """Return the pipeline `name` on `device`, with the same weights at every call."""
    torch.manual_seed(0)
    config = CONFIGS[name]

    def build_model(build: Any, model_dtype: torch.dtype = dtype) -> Any:
        torch.set_default_dtype(model_dtype)
        try:
            with torch.device(device):
                model = build().eval()
        finally:
            torch.set_default_dtype(torch.float32)
        if isinstance(model, diffusers.ModelMixin):  # `from_pretrained` keeps these parameters in float32.
            for parameter_name, parameter in model.named_parameters():
                if set(parameter_name.split(".")) & set(model._keep_in_fp32_modules or ()):
                    parameter.data = parameter.data.float()
        return model

    components = (
        _build_wan_components(config, tiny, build_model)
        if config.family == "wan"
        else _build_qwen_components(tiny, build_model)
    )
    return getattr(diffusers, config.pipeline)(**components)


def save_tiny_pipeline(name: str, directory: Path) -> Path:
    pipeline = build_random_pipeline(name, tiny=True)
    processor = getattr(pipeline, "processor", None)
    if processor:  # Without a video processor, its own `save_pretrained` fails.
        processor.save_pretrained = lambda path, **_: [
            component.save_pretrained(path) for component in (processor.image_processor, processor.tokenizer)
        ]
    pipeline.save_pretrained(directory)
    if processor:
        index = directory / "model_index.json"
        text = index.read_text().replace(ImageOnlyProcessor.__module__, "transformers")
        index.write_text(text.replace(ImageOnlyProcessor.__name__, "Qwen2VLProcessor"))
    return directory


def _build_wan_components(config: PipelineConfig, tiny: bool, build_model: Any) -> dict[str, Any]:
    is_5b = config.architecture == "wan-5b"
    channels = 48 if is_5b else 16
    vae: dict[str, Any] = {
        "z_dim": channels,
        "latents_mean": [0.0] * channels,
        "latents_std": [1.0] * channels,
    }
    denoiser = {
        "in_channels": 36 if config.takes_image and not is_5b else channels,
        "out_channels": channels,
    }
    encoder = {"vocab_size": 256_384, "d_model": 4096, "d_ff": 10_240, "num_layers": 24, "num_heads": 64}
    if is_5b:
        vae |= {"base_dim": 160, "decoder_base_dim": 256, "is_residual": True, "patch_size": 2}
        vae |= {"in_channels": 12, "out_channels": 12, "scale_factor_spatial": 16}
        denoiser |= {"num_attention_heads": 24, "ffn_dim": 14_336, "num_layers": 30}
    if tiny:
        width = 12 if is_5b else 4
        vae |= {"base_dim": width, "decoder_base_dim": width, "dim_mult": [1] * 4, "num_res_blocks": 1}
        denoiser |= {"num_attention_heads": 2, "attention_head_dim": 12, "ffn_dim": 32, "num_layers": 2}
        denoiser |= {"text_dim": 16}
        encoder = {"vocab_size": 64, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 1}
    # One token a word, so that prompts are about as long as they really are.
    pieces = ["<pad>", "</s>", "<unk>", *(f"▁{letter}" for letter in string.ascii_letters)]
    tokenizer = transformers.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    tokenizer.backend_tokenizer.normalizer = None
    components = {
        "tokenizer": tokenizer,
        "text_encoder": build_model(
            lambda: transformers.UMT5EncoderModel(transformers.UMT5Config(**encoder))
        ),
        "vae": build_model(lambda: diffusers.AutoencoderKLWan(**vae), torch.float32),
        "scheduler": diffusers.UniPCMultistepScheduler(
            prediction_type="flow_prediction", use_flow_sigmas=True, flow_shift=config.settings["flow_shift"]
        ),
        "transformer": build_model(lambda: diffusers.WanTransformer3DModel(**denoiser)),
    }
    if is_5b:
        return components | {"expand_timesteps": True}
    return components | {
        "transformer_2": build_model(lambda: diffusers.WanTransformer3DModel(**denoiser)),
        "boundary_ratio": 0.9 if config.takes_image else 0.875,
    }


def _build_qwen_components(tiny: bool, build_model: Any) -> dict[str, Any]:
    # At full size a word is one token, its leading space, so that prompts are about their real length.
    letters = [*(string.ascii_letters if tiny else string.punctuation), *string.digits, "Ġ"]
    vocabulary = {piece: index for index, piece in enumerate([*_QWEN_SPECIAL_TOKENS, *letters])}
    tokenizer = transformers.Qwen2Tokenizer(
        vocab=vocabulary, merges=[], extra_special_tokens=_QWEN_SPECIAL_TOKENS[1:]
    )
    text: dict[str, Any] = {"hidden_size": 3584, "intermediate_size": 18_944, "num_hidden_layers": 28}
    text |= {"num_attention_heads": 28, "num_key_value_heads": 4, "vocab_size": 152_064}
    vision: dict[str, Any] = {"hidden_size": 1280, "intermediate_size": 3420, "out_hidden_size": 3584}
    sections, vae, denoiser, pixels = [16, 24, 24], {}, {}, 12_845_056
    if tiny:
        text = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "vocab_size": 80}
        text |= {"num_attention_heads": 1, "num_key_value_heads": 1}
        vision = {
            "hidden_size": 16,
            "intermediate_size": 16,
            "out_hidden_size": 16,
            "depth": 1,
            "num_heads": 1,
        }
        sections, pixels = [2, 3, 3], 112 * 112
        vae = {"base_dim": 2, "dim_mult": [1] * 4, "num_res_blocks": 1}
        denoiser = {"num_layers": 1, "num_attention_heads": 1, "attention_head_dim": 16}
        denoiser |= {"joint_attention_dim": 16, "axes_dims_rope": (4, 6, 6)}
    text |= {"bos_token_id": 0, "eos_token_id": 0}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": sections}
    config = transformers.Qwen2_5_VLConfig(
        text_config=text,
        vision_config=vision,
        vision_start_token_id=vocabulary["<|vision_start|>"],
        vision_end_token_id=vocabulary["<|vision_end|>"],
        image_token_id=vocabulary["<|image_pad|>"],
        video_token_id=vocabulary["<|video_pad|>"],
    )
    return {
        "tokenizer": tokenizer,
        "processor": ImageOnlyProcessor(Qwen2VLImageProcessorPil(max_pixels=pixels), tokenizer),
        "text_encoder": build_model(lambda: transformers.Qwen2_5_VLForConditionalGeneration(config)),
        "vae": build_model(lambda: diffusers.AutoencoderKLQwenImage(**vae)),
        "scheduler": diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        "transformer": build_model(lambda: diffusers.QwenImageTransformer2DModel(**denoiser)),
    }
