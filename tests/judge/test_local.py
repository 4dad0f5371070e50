import json

import pytest
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw

from mmgr_core.providers.catalog import get_model
from mmgr_core.providers.chat import ChatRequest, ImagePart, create_chat_model

SMALL_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.mark.usefixtures("bounded_hub_timeout")
def test_local_model_reads_the_image_and_follows_the_schema():
    pytest.importorskip("transformers")
    try:
        hf_hub_download(SMALL_MODEL, "config.json")
    except OSError:
        pytest.skip(f"needs {SMALL_MODEL} from the Hub")
    image = Image.new("RGB", (256, 256), "white")
    ImageDraw.Draw(image).ellipse((40, 40, 216, 216), "red")
    schema = {
        "type": "object",
        "properties": {"color": {"enum": ["blue", "green", "red"]}},
        "required": ["color"],
        "additionalProperties": False,
    }
    request = ChatRequest(
        [ImagePart.from_pixels(image), "What color is the circle?"], "Answer in JSON.", schema, 30
    )
    response = create_chat_model(get_model(f"transformers:{SMALL_MODEL}")).send_request(request)
    assert (json.loads(response.text), response.finish_reason, response.cost_usd) == (
        {"color": "red"},
        "complete",
        0,
    )
    assert response.version.startswith(f"{SMALL_MODEL}@")


def test_qwen_vl_runs_without_torchvision(tmp_path):
    transformers = pytest.importorskip("transformers")
    special_tokens = ["<|endoftext|>", "<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
    vocabulary = {token: index for index, token in enumerate([*special_tokens, *"abc"])}
    transformers.Qwen2Tokenizer(
        vocab=vocabulary, merges=[], extra_special_tokens=special_tokens[1:]
    ).save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("<|vision_start|><|image_pad|><|vision_end|>abc")
    (tmp_path / "preprocessor_config.json").write_text(
        json.dumps(
            {"image_processor_type": "Qwen2VLImageProcessor", "processor_class": "Qwen2_5_VLProcessor"}
        )
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16}
    text_config = {"num_hidden_layers": 1, "num_attention_heads": 1, "num_key_value_heads": 1, **sizes}
    text_config |= {"vocab_size": len(vocabulary), "bos_token_id": 0, "eos_token_id": 0}
    text_config["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [2, 3, 3]}
    config = transformers.Qwen2_5_VLConfig(
        text_config=text_config,
        vision_config={"out_hidden_size": 16, "depth": 1, "num_heads": 1, **sizes},
        image_token_id=1,
        video_token_id=2,
        vision_start_token_id=3,
        vision_end_token_id=4,
    )
    transformers.Qwen2_5_VLForConditionalGeneration(config).save_pretrained(tmp_path)
    request = ChatRequest([ImagePart.from_pixels(Image.new("RGB", (56, 56))), "abc"], max_tokens=2)
    response = create_chat_model(get_model(f"transformers:{tmp_path}")).send_request(request)
    assert response.input_tokens == 2 + 4 + 3 and response.output_tokens > 0  # Delimiters, patches and text.
