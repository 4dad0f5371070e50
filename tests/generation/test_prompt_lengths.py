"""Wan reads 512 tokens of a prompt and LTX reads 128. Both drop the rest."""

from random import Random
from string import Template

import pytest

from mmgr_dataset.build import build_rows
from mmgr_dataset.registry import BENCHMARK_TASK_NAMES, get_task
from mmgr_dataset.short_prompts import get_short_template
from mmgr_dataset.tasks.maze.style import sample_style
from mmgr_generators.local.pipeline_configs import WAN_MAX_TOKENS, WAN_TEXT_TO_VIDEO
from mmgr_generators.local.prompts import count_tokens

# Several times as long as any description of a goal.
LONG_GOAL = "the floor beside the bookshelf in the upper living room, " * 4
FEWEST_CHARACTERS_A_TOKEN = 3
SHORT_MAX_TOKENS = 128
# The longest form of description, with the color that has the most tokens.
LONGEST_GOAL = (
    "the floor halfway along the straight line between the square teal rug and the round teal rug, "
    "within 40 cm of that point"
)


def build_video_prompts(name):
    task = get_task(name)
    if task.domain == "embodied_navigation":
        return [Template(task.prompts["video"]).substitute(goal=LONG_GOAL)]
    if "style" in (setting.name for setting in task.settings):
        return [task.sample_row(seed, style="random")["prompt_video"] for seed in range(3)]
    if task.has_input_image:
        return [Template(task.prompts["video"]).substitute()]
    return [row["prompt_video"] for row in build_rows(task, 0, None, workers=1)]


@pytest.fixture(scope="module")
def prompts():
    return [prompt for name in BENCHMARK_TASK_NAMES for prompt in build_video_prompts(name)]


def test_every_prompt_is_within_the_length_limit(prompts):
    assert max(map(len, prompts)) <= WAN_MAX_TOKENS * FEWEST_CHARACTERS_A_TOKEN


def test_every_prompt_is_within_wans_token_limit(prompts):
    transformers = pytest.importorskip("transformers")
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            WAN_TEXT_TO_VIDEO, subfolder="tokenizer", local_files_only=True
        )
    except OSError:
        pytest.skip(f"needs the tokenizer: hf download {WAN_TEXT_TO_VIDEO} --include 'tokenizer/*'")
    for prompt in prompts:
        assert count_tokens(tokenizer, prompt) <= min(WAN_MAX_TOKENS, len(prompt) / FEWEST_CHARACTERS_A_TOKEN)


def list_prompt_fields(task):
    if task.name == "maze":
        return [sample_style(Random(seed)).prompt_fields for seed in range(300)]
    if task.has_input_image:
        return [{"goal": LONGEST_GOAL, "size": 9, "box_rows": 3, "box_columns": 3}]
    suffix = task.prompts["video"].removeprefix("$scene")
    return [
        {"scene": row["prompt_video"].removesuffix(suffix)} for row in build_rows(task, 0, None, workers=1)
    ]


@pytest.mark.usefixtures("bounded_hub_timeout")
def test_every_short_prompt_fits_128_t5_tokens():
    tokenizers = pytest.importorskip("tokenizers")
    from huggingface_hub import hf_hub_download

    try:
        tokenizer = tokenizers.Tokenizer.from_file(hf_hub_download("google-t5/t5-small", "tokenizer.json"))
    except OSError:
        pytest.skip("needs the tokenizer: hf download google-t5/t5-small tokenizer.json")
    for task in map(get_task, BENCHMARK_TASK_NAMES):
        for fields in list_prompt_fields(task):
            for modality in set(task.modalities) - {"text"}:
                prompt = Template(get_short_template(task.name, modality)).substitute(fields)
                token_ids = tokenizer.encode(prompt).ids
                assert len(token_ids) <= SHORT_MAX_TOKENS, prompt
                assert tokenizer.token_to_id("<unk>") not in token_ids, prompt
