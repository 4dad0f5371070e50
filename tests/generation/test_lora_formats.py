"""Each trainer's LoRA format loads whole and at its trained strength, or is refused."""

import copy
import json
from types import SimpleNamespace

import pytest

pytest.importorskip("diffusers")
pytest.importorskip("peft")

import diffusers
import peft
import torch
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from safetensors.torch import load_file, save_file

from mmgr_core.errors import MmgrError
from mmgr_generators.local.lora import load_loras, resolve_loras
from mmgr_generators.local.pipeline_configs import resolve_config

WAN_5B = resolve_config("Wan-AI/Wan2.2-TI2V-5B-Diffusers")
WAN_A14B = resolve_config("Wan-AI/Wan2.2-I2V-A14B-Diffusers")
RANK = 4
# The layers of Wan's own code, which most trainers name.
LINEAR_LAYERS = [
    *(f"blocks.1.{kind}_attn.{part}" for kind in ("self", "cross") for part in "qkvo"),
    *("blocks.0.ffn.0", "blocks.0.ffn.2", "head.head", "time_projection.1"),
    *(f"{kind}_embedding.{index}" for kind in ("text", "time") for index in (0, 2)),
]
QUERY = "blocks.1.self_attn.q"


def build_model(**options):
    torch.manual_seed(0)
    sizes = {"in_channels": 4, "out_channels": 4, "text_dim": 16, "freq_dim": 16, "ffn_dim": 32}
    return diffusers.WanTransformer3DModel(
        num_attention_heads=2, attention_head_dim=12, num_layers=2, rope_max_seq_len=32, **sizes, **options
    ).eval()


@torch.no_grad()
def predict_noise(model):
    generator = torch.Generator().manual_seed(0)
    latents, context = (torch.randn(shape, generator=generator) for shape in [(1, 4, 2, 4, 4), (1, 3, 16)])
    return model(latents, torch.tensor([500]), context).sample


def assert_same_model(actual, expected):
    torch.testing.assert_close(predict_noise(actual), predict_noise(expected), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(predict_noise(expected), predict_noise(build_model()), atol=1e-2)


def load_models(source, config=WAN_5B, **settings):
    pipeline = SimpleNamespace(transformer=build_model(), transformer_2=build_model())
    pipeline.messages = load_loras(pipeline, resolve_loras({"lora": str(source), **settings}, config))
    return pipeline


def get_parameter(model, original_name):
    (name,) = convert_wan_transformer_to_diffusers({original_name: None})
    return model.get_parameter(name).data


def train_peft_model(seed=1, **options):
    config = {"r": RANK, "lora_alpha": 8, "target_modules": ["to_q", "to_out.0", "net.2"]} | options
    model = peft.get_peft_model(build_model(), peft.LoraConfig(**config))
    torch.manual_seed(seed)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += torch.randn_like(parameter) / 5
    return model


def build_tensors(down_format, up_format, alpha_format=None, separator="."):
    """Return a LoRA for `LINEAR_LAYERS`, and the model into which it is merged."""
    model, tensors = build_model(), {}
    for index, layer in enumerate(LINEAR_LAYERS):
        weight, name = get_parameter(model, f"{layer}.weight"), layer.replace(".", separator)
        down, up = torch.randn(RANK, weight.shape[1]) / 5, torch.randn(weight.shape[0], RANK) / 5
        tensors |= {down_format.format(name): down, up_format.format(name): up}
        if alpha_format:
            tensors[alpha_format.format(name)] = torch.tensor(1 + index % 3)
        weight += up @ down * ((1 + index % 3) / RANK if alpha_format else 1)
    return tensors, model


def build_comfy_tensors():
    return build_tensors(
        *(f"diffusion_model.{{}}.{end}" for end in ("lora_down.weight", "lora_up.weight", "alpha"))
    )


def save_tensors(tensors, directory, name="lora.safetensors"):
    directory.mkdir(parents=True, exist_ok=True)
    save_file(tensors, directory / name)
    return directory / name


@pytest.mark.parametrize(
    "formats",
    [
        ("{}.lora_A.default.weight", "{}.lora_B.default.weight"),
        ("pipe.dit.{}.lora_A.default.weight", "pipe.dit.{}.lora_B.default.weight"),
        ("diffusion_model.{}.lora_A.weight", "diffusion_model.{}.lora_B.weight"),
        ("diffusion_model.{}.lora_A.weight", "diffusion_model.{}.lora_B.weight", "diffusion_model.{}.alpha"),
        ("lora_unet_{}.lora_down.weight", "lora_unet_{}.lora_up.weight", "lora_unet_{}.alpha", "_"),
    ],
    ids=["diffsynth", "diffsynth-prefixed", "comfyui", "comfyui-alpha", "musubi"],
)
def test_original_layer_names_load_at_the_trained_strength(tmp_path, formats):
    tensors, expected = build_tensors(*formats)
    assert_same_model(load_models(save_tensors(tensors, tmp_path)).transformer, expected)


def test_lightx2v_differences_are_applied_and_image_attention_is_reported(tmp_path):
    tensors, expected = build_comfy_tensors()
    differences = {
        f"{QUERY}.diff_b": f"{QUERY}.bias",
        "blocks.0.self_attn.norm_k.diff": "blocks.0.self_attn.norm_k.weight",
        "blocks.0.norm3.diff": "blocks.0.norm3.weight",
        "blocks.0.diff_m": "blocks.0.modulation",
        "blocks.1.modulation.diff": "blocks.1.modulation",
        "head.diff_m": "head.modulation",
        "patch_embedding.diff": "patch_embedding.weight",
    }
    for key, name in differences.items():
        parameter = get_parameter(expected, name)
        tensors[f"diffusion_model.{key}"] = torch.randn_like(parameter) / 5
        parameter += tensors[f"diffusion_model.{key}"]
    for key in (
        "blocks.0.cross_attn.k_img.lora_up.weight",
        "blocks.0.cross_attn.norm_k_img.diff",
        "img_emb.proj.1.diff_b",
    ):
        tensors[f"diffusion_model.{key}"] = torch.ones(24)
    pipeline = load_models(save_tensors(tensors, tmp_path))
    assert_same_model(pipeline.transformer, expected)
    assert resolve_loras({"lora": str(tmp_path)}, WAN_5B)[0].settings["lora_differences"] == 7
    assert "7 changed parameters" in pipeline.messages[0] and "Skipped 3 tensors" in pipeline.messages[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_rslora": True},
        {"rank_pattern": {"to_q": 2}, "alpha_pattern": {"^blocks.1.attn2.to_q": 3, "net.2": 20}},
        {"use_dora": True},
        {"lora_bias": True},
        {"bias": "all", "modules_to_save": ["proj_out"]},
        {"target_modules": ["patch_embedding"]},
    ],
    ids=str,
)
def test_a_peft_directory_equals_the_trained_model(tmp_path, options):
    trained = train_peft_model(**options)
    trained.save_pretrained(tmp_path)
    assert_same_model(load_models(tmp_path).transformer, trained)
    assert_same_model(load_models(tmp_path / "adapter_model.safetensors").transformer, trained)


def test_a_diffusers_file_has_its_configuration_in_its_header(tmp_path):
    trained = train_peft_model(use_rslora=True, alpha_pattern={"to_q": 3}).base_model.model
    diffusers.WanPipeline.save_lora_weights(
        tmp_path,
        peft.get_peft_model_state_dict(trained),
        transformer_lora_adapter_metadata=trained.peft_config["default"].to_dict(),
    )
    assert_same_model(load_models(tmp_path).transformer, trained)


def test_a_full_state_dict_needs_its_alpha(tmp_path):
    trained = train_peft_model()
    path = save_tensors(trained.state_dict(), tmp_path)
    with pytest.raises(MmgrError, match="--set lora_alpha=N"):
        load_models(path)
    pipeline = load_models(path, lora_alpha=8)
    assert_same_model(pipeline.transformer, trained)
    assert "changed parameters" not in pipeline.messages[0]


def test_a_run_records_what_determines_the_strength(tmp_path):
    settings = []
    for options, overrides in [
        ({}, {}),
        ({"use_rslora": True}, {}),
        ({"lora_alpha": 4}, {}),
        ({}, {"lora_alpha": 2}),
    ]:
        train_peft_model(**options).save_pretrained(tmp_path)
        settings.append(resolve_loras({"lora": str(tmp_path), **overrides}, WAN_5B)[0].settings)
    assert len({setting["lora"] for setting in settings}) == 1 and len(set(map(str, settings))) == 4


@pytest.mark.parametrize("names", [("transformer", "transformer_2"), ("high_noise_model", "low_noise_model")])
def test_each_expert_gets_its_own_directory(tmp_path, names):
    experts = [train_peft_model(1), train_peft_model(2, lora_alpha=2)]
    for expert, name in zip(experts, names, strict=True):
        expert.save_pretrained(tmp_path / name)
    explicit = load_models(tmp_path / names[0], WAN_A14B, lora_2=str(tmp_path / names[1]))
    for pipeline in (load_models(tmp_path, WAN_A14B), explicit):
        assert_same_model(pipeline.transformer, experts[0])
        assert_same_model(pipeline.transformer_2, experts[1])
    with pytest.raises(MmgrError, match="transformer_2, which this model lacks"):
        load_models(tmp_path)


def test_a_manifest_restricts_an_adapter_to_the_trained_expert(tmp_path):
    trained = train_peft_model()
    trained.save_pretrained(tmp_path)
    manifest = {"base_role": "base", "entries": [{"component": "transformer_2", "role": "base", "path": "."}]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    for source in (tmp_path, tmp_path / "adapter_model.safetensors"):
        pipeline = load_models(source, WAN_A14B)
        assert_same_model(pipeline.transformer_2, trained)
        assert torch.equal(predict_noise(pipeline.transformer), predict_noise(build_model()))


def test_stacked_loras_add_up_with_their_scales(tmp_path):
    tensors, merged = build_comfy_tensors()
    trained = train_peft_model()
    trained.save_pretrained(tmp_path / "peft")
    loras = resolve_loras({"lora": str(save_tensors(tensors, tmp_path))}, WAN_5B)
    loras += resolve_loras({"lora": str(tmp_path / "peft"), "lora_scale": 0.5}, WAN_5B)
    pipeline, second = SimpleNamespace(transformer=build_model()), copy.deepcopy(trained).merge_and_unload()
    load_loras(pipeline, loras)
    for name, base in build_model().named_parameters():
        merged.get_parameter(name).data += (second.get_parameter(name).data - base.data) / 2
    assert_same_model(pipeline.transformer, merged)
    pipeline.transformer.fuse_lora()
    pipeline.transformer.unload_lora()
    assert_same_model(pipeline.transformer, merged)


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({f"{QUERY}.lora_up.weight": None}, "no up matrix"),
        ({f"{QUERY}.lora_up.weight": torch.ones(48, RANK)}, "another size"),
        ({f"{QUERY}.lora_up.weight": torch.ones(RANK, 24)}, "another size"),
        ({f"{QUERY}.lora_up.weight": torch.full((24, RANK), torch.nan)}, "NaN"),
        ({f"{QUERY}.lora_B.old.weight": torch.ones(24, RANK)}, "several adapters"),
        ({f"{QUERY}.dora_scale": torch.ones(24, 1)}, "dora_scale"),
        ({f"{QUERY}.lokr_w1": torch.ones(2, 2)}, "lokr_w1"),
        ({"text_encoder.q.lora_A.weight": torch.ones(2, 2)}, "text_encoder"),
    ],
)
def test_a_lora_that_would_load_partly_is_refused(tmp_path, changes, expected_message):
    tensors = build_comfy_tensors()[0] | {f"diffusion_model.{key}": value for key, value in changes.items()}
    with pytest.raises(MmgrError, match=expected_message):
        load_models(
            save_tensors({key: value for key, value in tensors.items() if value is not None}, tmp_path)
        )


def test_an_adapter_for_modified_base_weights_is_refused(tmp_path):
    train_peft_model(init_lora_weights="pissa").save_pretrained(tmp_path)
    with pytest.raises(MmgrError, match="init_lora_weights=pissa"):
        load_models(tmp_path)


def test_renamed_peft_keys_keep_the_strength_of_the_configuration_beside_them(tmp_path):
    trained = train_peft_model()
    trained.save_pretrained(tmp_path)
    tensors = load_file(tmp_path / "adapter_model.safetensors")
    renamed = {key.replace("base_model.model.", "transformer."): value for key, value in tensors.items()}
    assert_same_model(load_models(save_tensors(renamed, tmp_path)).transformer, trained)


@pytest.mark.parametrize("key", ["alpha", "lora_alpha", "network_alpha"])
def test_an_alpha_in_the_header_sets_the_strength(tmp_path, key):
    trained = train_peft_model(lora_alpha=2)
    save_file(peft.get_peft_model_state_dict(trained), tmp_path / "lora.safetensors", {key: "2"})
    assert_same_model(load_models(tmp_path).transformer, trained)


def test_a_configuration_of_another_rank_is_refused(tmp_path):
    train_peft_model(r=32).save_pretrained(tmp_path)
    path = save_tensors(build_tensors("{}.lora_A.weight", "{}.lora_B.weight")[0], tmp_path)
    with pytest.raises(MmgrError, match="configuration states 32"):
        load_models(path)


@pytest.mark.parametrize(
    ("name", "source", "expected_components"),
    [
        ("low_noise/epoch-0.safetensors", ".", ["transformer_2"]),
        ("high_noise_model.safetensors", ".", ["transformer"]),
        ("transformer_2/adapter_model.safetensors", "transformer_2", ["transformer_2"]),
        ("x_HighNoise/step-9/a.safetensors", "x_HighNoise/step-9/a.safetensors", ["transformer"]),
        ("flow_noise.safetensors", ".", ["transformer", "transformer_2"]),
    ],
)
def test_a_lone_file_applies_to_the_expert_that_it_names(tmp_path, name, source, expected_components):
    path = tmp_path / name
    save_tensors({"tensor": torch.ones(1)}, path.parent, path.name)
    loras = resolve_loras({"lora": str(tmp_path / source)}, WAN_A14B)
    assert [lora.component for lora in loras] == expected_components
    assert len(resolve_loras({"lora": str(path), "lora_2": str(path)}, WAN_A14B)) == 2


def test_base_weights_beside_a_lora_are_not_taken_for_it(tmp_path):
    build_model().save_pretrained(tmp_path / "transformer")
    with pytest.raises(MmgrError, match="has no adapter"):
        load_models(tmp_path)
    tensors, expected = build_comfy_tensors()
    save_tensors(tensors, tmp_path)
    assert_same_model(load_models(tmp_path).transformer, expected)
    save_tensors(tensors, tmp_path / "transformer_2")
    with pytest.raises(MmgrError, match="Name one"):
        load_models(tmp_path, WAN_A14B)


def test_a_model_with_image_attention_receives_those_tensors(tmp_path):
    model = build_model(image_dim=8, added_kv_proj_dim=24)
    layers = [*(f"img_emb.proj.{index}" for index in (0, 1, 3, 4)), "blocks.0.cross_attn.k_img"]
    expected = {layer: get_parameter(model, f"{layer}.weight") + 1 for layer in layers}
    path = save_tensors({f"{layer}.diff": torch.ones_like(expected[layer]) for layer in layers}, tmp_path)
    load_loras(SimpleNamespace(transformer=model), resolve_loras({"lora": str(path)}, WAN_5B))
    assert all(torch.equal(get_parameter(model, f"{layer}.weight"), expected[layer]) for layer in layers)
