"""Checkpoints of the catalog's open models, with tiny random weights and the real compression ratios."""

import json
import re
import shutil

import diffusers
import tokenizers
import torch
import transformers
from diffusers.models.condition_embedders import LTX2TextConnectors
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import Qwen2VLImageProcessorPil
from transformers.models.siglip.image_processing_pil_siglip import SiglipImageProcessorPil

from mmgr_dataset import get_task

COMMIT = "0123456789" * 4
_SPECIAL_TOKENS = [
    "<pad>",
    "<eos>",
    "<unk>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
    "<|video_pad|>",
]
_CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message.role }} "
    "{{ message.content if message.content is string else message.content[0].text }} {% endfor %}"
)
_VOCABULARY_SIZE = 512
_LANGUAGE_MODEL = {
    "vocab_size": _VOCABULARY_SIZE,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "bos_token_id": 1,
    "eos_token_id": 1,
}
_VISION_MODEL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "image_size": 16,
    "patch_size": 8,
}
_MULTIMODAL_ROPE = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 3, 3]}


def build_tokenizer():
    """Return a tokenizer with one token for each word of Maze's prompts, and for each punctuation mark."""
    words = sorted(set(re.findall(r"\w+|[^\w\s]", " ".join(get_task("maze").prompts.values()))))
    vocabulary = {token: index for index, token in enumerate([*_SPECIAL_TOKENS, *words])}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token="<pad>",
        eos_token="<eos>",
        unk_token="<unk>",
        extra_special_tokens=_SPECIAL_TOKENS[3:],
        chat_template=_CHAT_TEMPLATE,
    )


def get_snapshot_directory(cache_directory, repository):
    """Return the snapshot of `repository` in a Hub cache, and create the reference to it."""
    root = cache_directory / f"models--{repository.replace('/', '--')}"
    (root / "refs").mkdir(parents=True, exist_ok=True)
    (root / "refs" / "main").write_text(COMMIT)
    return root / "snapshots" / COMMIT


def save_components(directory, class_name, components, **index_entries):
    """Write the layout of `save_pretrained`, with `index_entries` where a published index differs."""
    index = {"_class_name": class_name}
    for name, component in components.items():
        component.save_pretrained(directory / name)
        index[name] = [type(component).__module__.partition(".")[0], type(component).__name__]
    (directory / "model_index.json").write_text(json.dumps(index | index_entries))


def save_cosmos(directory):
    transformer = diffusers.Cosmos3OmniTransformer(
        vocab_size=_VOCABULARY_SIZE,
        hidden_size=16,
        intermediate_size=16,
        head_dim=16,
        rope_axes_dim=[2, 3, 3],
        num_attention_heads=1,
        num_key_value_heads=1,
        num_hidden_layers=1,
    )
    vae = diffusers.AutoencoderKLWan(
        **{"base_dim": 12, "decoder_base_dim": 12, "dim_mult": [1] * 4, "num_res_blocks": 1},
        **{"z_dim": 48, "latents_mean": [0.0] * 48, "latents_std": [1.0] * 48, "is_residual": True},
        **{"patch_size": 2, "in_channels": 12, "out_channels": 12, "scale_factor_spatial": 16},
    )
    scheduler = diffusers.UniPCMultistepScheduler(
        prediction_type="flow_prediction", use_flow_sigmas=True, use_karras_sigmas=True
    )
    components = {"transformer": transformer, "vae": vae, "scheduler": scheduler}
    save_components(directory, "Cosmos3OmniPipeline", components | {"text_tokenizer": build_tokenizer()})


def save_minimax(directory):
    config = transformers.Qwen3VLConfig(
        # The pipeline reads the hidden state after layer 50.
        text_config={**_LANGUAGE_MODEL, "num_hidden_layers": 51, "rope_parameters": _MULTIMODAL_ROPE},
        vision_config={"hidden_size": 16, "intermediate_size": 16, "out_hidden_size": 16}
        | {"depth": 1, "num_heads": 1, "deepstack_visual_indexes": [0], "num_position_embeddings": 16},
        **{"vision_start_token_id": 3, "vision_end_token_id": 4, "image_token_id": 5, "video_token_id": 6},
    )
    components = {
        "text_encoder": transformers.Qwen3VLForConditionalGeneration(config),
        "tokenizer": build_tokenizer(),
        "processor": Qwen2VLImageProcessorPil(patch_size=16),
        "transformer": diffusers.MiniMaxH3Transformer3DModel(
            **{"num_layers": 1, "num_refiner_layers": 1, "num_attention_heads": 1, "attention_head_dim": 16},
            **{"hidden_size": 16, "ffn_dim": 16, "text_dim": 16, "rope_freq_dim": 2},
            **{"time_embed_hidden_dim": 16, "time_embed_dim": 16},
        ),
        "vae": diffusers.AutoencoderKLMiniMaxH3(
            **{"block_out_channels": (4,) * 6, "layers_per_block": 1, "norm_num_groups": 1},
            **{"decoder_num_layers": 1, "decoder_num_attention_heads": 1, "decoder_attention_head_dim": 16},
        ),
        "audio_vae": diffusers.AutoencoderKLMiniMaxH3Audio(
            **{"encoder_dim": 2, "encoder_rates": (2,), "latent_dim": 32, "num_attention_heads": 1},
            **{"decoder_dim": 4, "decoder_rates": (2,), "decoder_kernel_sizes": (4,)},
            **{"resblock_kernel_sizes": (3,), "resblock_dilation_sizes": ((1,),)},
            **{"latents_mean": [0.0] * 32, "latents_std": [1.0] * 32},
        ),
        "scheduler": diffusers.MiniMaxH3Scheduler(shift=12.0),
        "audio_scheduler": diffusers.MiniMaxH3Scheduler(shift=3.0),
    }
    save_components(
        directory,
        "MiniMaxH3ModularPipeline",
        components,
        processor=["transformers", "Qwen3VLProcessor"],
        transformer_ref=["diffusers", "MiniMaxH3Transformer3DModel"],  # Its files are absent.
    )
    build_tokenizer().save_pretrained(directory / "processor")
    index = json.loads((directory / "model_index.json").read_text())
    for name, value in index.items():
        if isinstance(value, list):
            location = {"pretrained_model_name_or_path": "MiniMaxAI/MiniMax-H3", "subfolder": name}
            value.append({"type_hint": value[:2], **location})
    index["_blocks_class_name"] = "MiniMaxH3Blocks"
    (directory / "modular_model_index.json").write_text(json.dumps(index))
    (directory / "model_index.json").unlink()


def save_hunyuan(directory, takes_image):
    text_config = transformers.Qwen2_5_VLTextConfig(
        **_LANGUAGE_MODEL, num_hidden_layers=2, rope_parameters=_MULTIMODAL_ROPE
    )
    glyph_config = transformers.T5Config(
        vocab_size=384, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=1
    )
    components = {
        "text_encoder": transformers.Qwen2_5_VLTextModel(text_config),
        "tokenizer": build_tokenizer(),
        "text_encoder_2": transformers.T5EncoderModel(glyph_config),
        "tokenizer_2": transformers.ByT5Tokenizer(),
        "transformer": diffusers.HunyuanVideo15Transformer3DModel(
            **{"in_channels": 9, "out_channels": 4, "num_layers": 1, "num_refiner_layers": 1},
            **{"num_attention_heads": 1, "attention_head_dim": 16, "rope_axes_dim": (4, 6, 6)},
            **{"text_embed_dim": 16, "text_embed_2_dim": 16, "image_embed_dim": 16, "target_size": 960},
        ),
        "vae": diffusers.AutoencoderKLHunyuanVideo15(
            latent_channels=4, block_out_channels=(8,) * 5, layers_per_block=1
        ),
        "scheduler": diffusers.FlowMatchEulerDiscreteScheduler(shift=7.0 if takes_image else 9.0),
        "guider": diffusers.ClassifierFreeGuidance(guidance_scale=6.0),
    }
    if takes_image:
        components["image_encoder"] = transformers.SiglipVisionModel(
            transformers.SiglipVisionConfig(**_VISION_MODEL)
        )
        components["feature_extractor"] = SiglipImageProcessorPil(size={"height": 16, "width": 16})
    class_name = "HunyuanVideo15ImageToVideoPipeline" if takes_image else "HunyuanVideo15Pipeline"
    index_entries = {"feature_extractor": ["transformers", "SiglipImageProcessor"]} if takes_image else {}
    save_components(directory, class_name, components, **index_entries)


def save_ltx(directory):
    config = transformers.Gemma3Config(
        text_config={**_LANGUAGE_MODEL, "num_hidden_layers": 1},
        vision_config=_VISION_MODEL,
        mm_tokens_per_image=4,
    )
    connector = {"num_attention_heads": 1, "attention_head_dim": 16, "num_layers": 1}
    components = {
        "text_encoder": transformers.Gemma3ForConditionalGeneration(config),
        "tokenizer": build_tokenizer(),
        "connectors": LTX2TextConnectors(
            caption_channels=16,
            text_proj_in_factor=2,
            **{
                f"{kind}_connector_{name}": value
                for kind in ("video", "audio")
                for name, value in connector.items()
            },
        ),
        "transformer": diffusers.LTX2VideoTransformer3DModel(
            **{"in_channels": 4, "out_channels": 4, "num_layers": 1, "caption_channels": 16},
            **{"num_attention_heads": 1, "attention_head_dim": 16, "cross_attention_dim": 16},
            **{
                "audio_num_attention_heads": 1,
                "audio_attention_head_dim": 16,
                "audio_cross_attention_dim": 16,
            },
            **{"audio_in_channels": 4, "audio_out_channels": 4},
        ),
        "vae": diffusers.AutoencoderKLLTX2Video(
            **{"latent_channels": 4, "block_out_channels": (16, 32, 64, 128), "layers_per_block": (1,) * 5},
            **{"decoder_block_out_channels": (8, 16, 32), "decoder_layers_per_block": (1,) * 4},
            **{"spatial_compression_ratio": 32, "temporal_compression_ratio": 8},
        ),
        "audio_vae": diffusers.AutoencoderKLLTX2Audio(
            base_channels=4, ch_mult=(1,), num_res_blocks=1, latent_channels=2, mel_bins=8
        ),
        "vocoder": diffusers.LTX2Vocoder(
            **{
                "in_channels": 16,
                "hidden_channels": 8,
                "upsample_kernel_sizes": [4],
                "upsample_factors": [2],
            },
            **{"resnet_kernel_sizes": [3], "resnet_dilations": [[1]]},
        ),
        "scheduler": diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
    }
    save_components(directory, "LTX2Pipeline", components)


def save_flux(directory):
    config = transformers.Mistral3Config(
        # The pipeline concatenates the hidden states after layers 10, 20 and 30.
        text_config={**_LANGUAGE_MODEL, "model_type": "mistral", "num_hidden_layers": 30},
        vision_config={**_VISION_MODEL, "model_type": "pixtral"},
    )
    components = {
        "text_encoder": transformers.Mistral3ForConditionalGeneration(config),
        "tokenizer": build_tokenizer(),
        "transformer": diffusers.Flux2Transformer2DModel(
            **{"in_channels": 16, "num_layers": 1, "num_single_layers": 1, "joint_attention_dim": 48},
            **{"num_attention_heads": 1, "attention_head_dim": 16, "axes_dims_rope": (4,) * 4},
        ),
        "vae": diffusers.AutoencoderKLFlux2(
            block_out_channels=(4,) * 4, layers_per_block=1, latent_channels=4, norm_num_groups=1
        ),
        "scheduler": diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
    }
    save_components(directory, "Flux2Pipeline", components, tokenizer=["transformers", "PixtralProcessor"])


_SAVE_FUNCTIONS = {
    "nvidia/Cosmos3-Super": save_cosmos,
    "nvidia/Cosmos3-Nano": save_cosmos,
    "MiniMaxAI/MiniMax-H3": save_minimax,
    "hunyuanvideo-community/HunyuanVideo-1.5-Diffusers-720p_i2v": lambda path: save_hunyuan(path, True),
    "hunyuanvideo-community/HunyuanVideo-1.5-Diffusers-720p_t2v": lambda path: save_hunyuan(path, False),
    "Lightricks/LTX-2": save_ltx,
    "black-forest-labs/FLUX.2-dev": save_flux,
}
_TINY_CHECKPOINT_NAMES = {
    "Wan-AI/Wan2.2-I2V-A14B-Diffusers": "wan-2.2",
    "Wan-AI/Wan2.2-T2V-A14B-Diffusers": "wan-2.2-t2v",
    "Qwen/Qwen-Image-Edit": "qwen-image",
}


def write_hub_cache(cache_directory, get_tiny_checkpoint):
    """Lay out the tiny checkpoints under their Hub ids, as `hf download` does."""
    for repository, save_checkpoint in _SAVE_FUNCTIONS.items():
        torch.manual_seed(0)
        save_checkpoint(get_snapshot_directory(cache_directory, repository))
    for repository, name in _TINY_CHECKPOINT_NAMES.items():
        shutil.copytree(get_tiny_checkpoint(name), get_snapshot_directory(cache_directory, repository))
