"""The metadata files that each trainer reads. Records are streamed in constant memory."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from mmgr_core.files import replace_atomically
from mmgr_dataset.export import write_data_files
from mmgr_dataset.registry import get_task
from mmgr_dataset.training.settings import ExportSettings, Record, Split

INPUT_DIRECTORY = "images"  # Flow-Factory resolves `image` against a directory of this name.
_ROW_GROUP_SIZE = 32
_METADATA_FILE_NAMES = {
    "hf": "metadata.jsonl",
    "diffsynth": "metadata.jsonl",
    "flow-factory": "{split}.jsonl",
    "flow-grpo": "{split}_metadata.jsonl",
    "verl": "{split}.parquet",
}
# From Qwen-Image-Edit's prompt template. The model drops its first 64 tokens, so the text must be exact.
_QWEN_SYSTEM_PROMPT = (
    "Describe the key features of the input image (color, shape, size, texture, objects, background), then "
    "explain how the user's text instruction should alter or modify the image. Generate a new image that "
    "meets the user's requirements while maintaining consistency with the original input where appropriate."
)


def write_metadata(
    directory: Path, settings: ExportSettings, split: Split, records: Iterator[Record]
) -> Path:
    """Write the metadata file of one split atomically, and return its path.

    Args:
        directory: The training set.
        settings: Its settings, which name the format.
        split: The split that `records` belong to.
        records: Records in the `hf` format; without `file_name` if the format has no solutions.
    """
    axis_types = _get_axis_types(settings)
    # Columnar loaders need the same keys in every record.
    records = (record | {name: record.get(name) for name in axis_types} for record in records)
    if settings.format == "diffsynth":
        records = (_convert_to_diffsynth(record, settings) for record in records)
    elif not settings.has_solutions:
        records = (_convert_to_reward_record(record, directory, settings) for record in records)
    path = directory / _METADATA_FILE_NAMES[settings.format].format(split=split)
    with replace_atomically(path) as temporary_path:
        if settings.format == "verl":
            _write_verl_parquet(temporary_path, records, settings)
        else:
            with temporary_path.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def write_dataset_config(
    directory: Path, settings: ExportSettings, metadata_paths: Mapping[Split, Path]
) -> None:
    """Make `datasets.load_dataset(directory)` return the records.

    Its folder loaders give every file column one media type, and its other loaders do not resolve relative
    paths. The `hf` format therefore has a Parquet file that embeds the inputs and solutions.
    """
    data_paths = dict(metadata_paths)
    if settings.format == "hf":
        data_paths["train"] = directory / "train.parquet"
        with replace_atomically(data_paths["train"]) as temporary_path:
            _write_hf_parquet(temporary_path, metadata_paths["train"], settings)
    write_data_files(directory, {split: path.name for split, path in data_paths.items()})


def _get_axis_types(settings: ExportSettings) -> dict[str, type]:
    return {axis.name: axis.kind for task in settings.revisions for axis in get_task(task).all_axes}


def _convert_to_diffsynth(record: Record, settings: ExportSettings) -> Record:
    input_column = "input_image" if settings.modality == "video" else "edit_image"
    column_names = {"file_name": settings.modality, "input_file_name": input_column}
    return {column_names.get(name, name): value for name, value in record.items()}


def _convert_to_reward_record(record: Record, directory: Path, settings: ExportSettings) -> Record:
    input_path = Path(record.pop("input_file_name"))
    image = input_path if settings.format == "flow-grpo" else input_path.relative_to(INPUT_DIRECTORY)
    return record | {"image": image.as_posix(), "input_path": str(directory.resolve() / input_path)}


def _write_hf_parquet(path: Path, metadata_path: Path, settings: ExportSettings) -> None:
    import datasets

    dtypes = {str: "string", int: "int64", bool: "bool", float: "float64"}
    value_types = {"id": str, "task": str, "prompt": str, "reference": str, "fps": float}
    features = {
        name: datasets.Value(dtypes[kind]) for name, kind in (value_types | _get_axis_types(settings)).items()
    }
    solution_feature = (
        datasets.Video(decode=False)  # Decoding needs torchcodec, which mmgr does not install.
        if settings.modality == "video"
        else datasets.Image()
        if settings.modality == "image"
        else datasets.Value("string")
    )

    def embed_files(record: Record) -> Record:
        image, solution = (
            {"path": name, "bytes": (metadata_path.parent / name).read_bytes()}
            for name in (record["input_file_name"], record["file_name"])
        )
        return record | {
            "input": image,
            settings.modality: solution["bytes"].decode() if settings.modality == "text" else solution,
        }

    schema = datasets.Features(
        {**features, "input": datasets.Image(), settings.modality: solution_feature}
    ).arrow_schema
    with metadata_path.open(encoding="utf-8") as file:
        _write_parquet(path, (embed_files(json.loads(line)) for line in file), schema)


def _write_verl_parquet(path: Path, records: Iterator[Record], settings: ExportSettings) -> None:
    import pyarrow as pa

    axis_types = _get_axis_types(settings)
    text = pa.string()
    arrow_types = {str: text, int: pa.int64(), bool: pa.bool_(), float: pa.float64()}
    extra_types = {"id": str, "task": str, "reference": str, "input_path": str, "fps": float, **axis_types}
    messages = pa.list_(pa.struct({"role": text, "content": text}))
    schema = pa.schema(
        {
            "data_source": text,
            "prompt": messages,
            "negative_prompt": messages,
            "ability": text,
            "images": pa.list_(pa.struct({"bytes": pa.binary()})),
            "reward_model": pa.struct({"style": text, "ground_truth": text}),
            "extra_info": pa.struct({name: arrow_types[kind] for name, kind in extra_types.items()}),
        }
    )
    # Qwen-Image-Edit-2511 is the image editor that verl-omni's recipes train.
    default_prompt, prefix = (
        (_QWEN_SYSTEM_PROMPT, "Picture 1: ") if settings.modality == "image" else ("", "")
    )
    system_prompt = default_prompt if settings.system_prompt is None else settings.system_prompt
    system_messages = [{"role": "system", "content": system_prompt}] if system_prompt else []
    rows = (
        {
            "data_source": f"mmgr/{record['task']}",
            "prompt": [*system_messages, {"role": "user", "content": f"{prefix}<image>{record['prompt']}"}],
            "negative_prompt": [*system_messages, {"role": "user", "content": f"{prefix}<image> "}],
            "ability": get_task(record["task"]).domain,
            "images": [{"bytes": Path(record["input_path"]).read_bytes()}],
            "reward_model": {"style": "rule", "ground_truth": record["reference"]},
            "extra_info": {name: record[name] for name in extra_types},
        }
        for record in records
    )
    _write_parquet(path, rows, schema)


def _write_parquet(path: Path, rows: Iterator[Record], schema: Any) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, schema) as writer:
        while batch := list(islice(rows, _ROW_GROUP_SIZE)):
            writer.write_table(pa.Table.from_pylist(batch, schema))
