"""The prompts that a run sends: the dataset's own, the short ones, or those of a `--prompts` file."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import Template

import yaml

from mmgr_core.errors import MmgrError
from mmgr_core.modality import MODALITIES, Modality
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.registry import BENCHMARK_TASK_NAMES, get_task, list_task_names
from mmgr_dataset.short_prompts import get_short_template
from mmgr_generators.template_syntax import QUOTING_ADVICE, convert_placeholders, restore_latex

_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
DEFAULT_KEY = "default"
_ORIGINAL_PROMPT_FIELD = "prompt"


def load_prompt_templates(path: Path, modality: Modality) -> dict[str, str]:
    """Load a YAML or JSON file that maps task names, or `default`, to templates.

    Args:
        path: The file. Each value is a template, or a mapping from modalities to templates.
        modality: The run's modality.

    Returns:
        The template for `modality` of each key that has one.

    Raises:
        MmgrError: The file is unreadable or invalid.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (
            path.suffix.lower() == ".json"
        ):  # YAML rejects its tab indentation, and splits its surrogate pairs.
            text = _JSON_STRING.sub(lambda match: json.dumps(json.loads(match[0]), ensure_ascii=False), text)
            text = text.replace("\t", " ")
        root = yaml.compose(text, yaml.SafeLoader)
    except UnicodeDecodeError:
        raise MmgrError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise MmgrError(f"--prompts takes 'short' or a file, and {path} cannot be read: {error}") from None
    except json.JSONDecodeError as error:
        raise MmgrError(f"{path} cannot be read: {error.msg} in {error.doc}. {QUOTING_ADVICE}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise MmgrError(f"The prompts file {path} cannot be read: {error}\n{QUOTING_ADVICE}") from None
    templates = {}
    for name, node in _iter_entries(path, root, [*list_task_names(), DEFAULT_KEY]):
        is_mapping, field_names = isinstance(node, yaml.MappingNode), _list_field_names(name)
        for key, template_node in _iter_entries(path, node, MODALITIES) if is_mapping else [(modality, node)]:
            template = _parse_template(path, template_node, field_names)
            if key == modality:
                templates[name] = template
    return templates


def check_templates_state_problems(
    data: BuiltDirectory, templates: Mapping[str, str], ids: Mapping[str, Sequence[str]]
) -> list[str]:
    """Check that the result of `load_prompt_templates` gives the model the problems in `ids`, by task.

    Returns:
        A note on the templates that leave the whole problem to the input image.

    Raises:
        MmgrError: A template omits what no input image shows.
    """
    constant_tasks = []
    for task, task_ids in ids.items():
        if (template := templates.get(task, templates.get(DEFAULT_KEY))) is None:
            continue
        names, axes = set(Template(template).get_identifiers()), data.read_axes(task)
        has_described_goal = any(axes[id_].get("goal_type") == "description" for id_ in task_ids)
        if has_described_goal and names.isdisjoint({_ORIGINAL_PROMPT_FIELD, "goal"}):
            raise MmgrError(f"The {task} template does not say where to go. Add $prompt or $goal.")
        if not names and not get_task(task).has_input_image:
            raise MmgrError(f"The {task} template gives the model no task and no image. Add $prompt.")
        constant_tasks += [] if names else [task]
    if len(default_tasks := [task for task in constant_tasks if task not in templates]) > 1:
        raise MmgrError(
            f"The default template gives the model no task: {', '.join(default_tasks)} would get the same "
            "text. Add $prompt, or give each task its own template."
        )
    note = (
        f"The template for {', '.join(constant_tasks)} has no placeholder, so it replaces the task's "
        "instructions. To add to them, include $prompt."
    )
    return [note] if constant_tasks else []


def read_prompts(data: BuiltDirectory, task: str, modality: Modality, template: str | None) -> dict[str, str]:
    """Return the prompt of every instance of `task`, keyed by id.

    Args:
        data: The dataset.
        task: The task's name.
        modality: The run's modality.
        template: Replaces the dataset's prompts. It may use `$prompt` and the task's own placeholders.

    Raises:
        MmgrError: `template` has a placeholder that an instance has no value for.
    """
    task_templates = get_task(task).prompts
    rows = data.read_columns(task, "id", *(f"prompt_{name}" for name in MODALITIES))
    if template is None:
        return {row["id"]: row[f"prompt_{modality}"] for row in rows}
    patterns = {name: _compile_template_pattern(text) for name, text in task_templates.items()}
    prompts = {}
    for row in rows:
        # Rows store only the rendered prompts, so the field values are recovered from those.
        fields = {_ORIGINAL_PROMPT_FIELD: row[f"prompt_{modality}"]}
        for name, pattern in patterns.items():
            if match := pattern.fullmatch(row[f"prompt_{name}"] or ""):
                fields = match.groupdict() | fields
        if template == get_short_template(task, modality) and not patterns[modality].fullmatch(
            fields["prompt"]
        ):
            raise MmgrError(
                f"The short prompts describe the current {task} problems, and those in {data.path} are "
                "imported, edited or from another release. Build a new directory, or write a prompts file."
            )
        try:
            prompts[row["id"]] = Template(template).substitute(fields)
        except KeyError as error:
            raise MmgrError(
                f"The {task} prompt template uses ${error.args[0]}, but {row['id']} has only "
                f"{', '.join(f'${name}' for name in fields)}. Write $$ for a dollar sign."
            ) from None
    return prompts


def _iter_entries(
    path: Path, node: yaml.Node | None, allowed_keys: Sequence[str]
) -> Iterator[tuple[str, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode) or not node.value:
        raise MmgrError(f'{path} must map task names to templates, such as maze: "$prompt Be careful."')
    seen_keys = set()
    for key_node, value_node in node.value:
        key, location = str(key_node.value).lower(), _format_location(path, key_node)
        if key not in allowed_keys:
            advice = (
                " Put a template that starts with { in quotes."
                if node.flow_style and not value_node.value
                else ""
            )
            raise MmgrError(
                f"{location}: '{key_node.value}' is not one of {', '.join(allowed_keys)}.{advice}"
            )
        if key in seen_keys:
            raise MmgrError(f"{location}: {key} has two templates. Keep one.")
        seen_keys.add(key)
        yield key, value_node


def _list_field_names(key: str) -> set[str]:
    """Return the placeholders of the benchmark's tasks and of the task `key`."""
    tasks = map(get_task, {*BENCHMARK_TASK_NAMES, key} - {DEFAULT_KEY})
    templates = (Template(text) for task in tasks for text in task.prompts.values())
    return {_ORIGINAL_PROMPT_FIELD}.union(*(template.get_identifiers() for template in templates))


def _parse_template(path: Path, node: yaml.Node, field_names: set[str]) -> str:
    location = _format_location(path, node)
    is_null = node.tag == "tag:yaml.org,2002:null"
    if not isinstance(node, yaml.ScalarNode) or is_null or not node.value.strip():
        raise MmgrError(f"{location}: a template must be a nonempty string.")
    if node.style is None and re.match(r"[ \t]+#", (node.end_mark.buffer or "")[node.end_mark.pointer :]):
        raise MmgrError(f"{location}: YAML reads the text after # as a comment. Put the template in quotes.")
    source = (node.start_mark.buffer or "")[node.start_mark.pointer : node.end_mark.pointer]
    try:
        template = restore_latex(node.value, source) if node.style == '"' else node.value
        return convert_placeholders(template, field_names).strip()
    except MmgrError as error:
        raise MmgrError(f"{location}: {error}") from None


def _format_location(path: Path, node: yaml.Node) -> str:
    return f"{path}, line {node.start_mark.line + 1}"


def _compile_template_pattern(text: str) -> re.Pattern[str]:
    """Return a pattern that matches the template `text` once rendered, with a group for each placeholder."""
    template = Template(text)
    pattern = re.escape(template.substitute({name: f"\0{name}\0" for name in template.get_identifiers()}))
    for name in template.get_identifiers():
        pattern = pattern.replace(f"\0{name}\0", f"(?P<{name}>.*?)", 1).replace(f"\0{name}\0", f"(?P={name})")
    return re.compile(pattern, re.DOTALL)
