"""Parsing a generator's settings from the command line."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from mmgr_core.errors import MmgrError
from mmgr_core.media.arrays import LAYOUTS
from mmgr_core.redaction import redact_assignments
from mmgr_generators.generator import Size

_SIZE = re.compile(r"([1-9]\d{1,3})\s*[xX×*]\s*([1-9]\d{1,3})")
_NUMBER = r"([-+]?(?:\d*\.)?\d+)\.?"
_VALUE_RANGE = re.compile(rf"[(\[]?\s*{_NUMBER}(?:\s*(?:[,:;]|\.\.\.?|to)\s*|\s+){_NUMBER}\s*[)\]]?")
_PYTHON_LITERALS = {"True": True, "False": False, "None": None}


def parse_pairs(pairs: Iterable[str], option: str) -> dict[str, str]:
    """Parse the NAME=VALUE arguments of `option`, raising `MmgrError` for a malformed or repeated one."""
    parsed: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            printable_pair = redact_assignments(f"--{pair}").removeprefix("--")  # Covers `api_key value`.
            raise MmgrError(f"{option} takes NAME=VALUE, not '{redact_assignments(printable_pair)}'.")
        if name.strip() in parsed:
            raise MmgrError(f"{option} names {name.strip()} twice. Give it one value.")
        parsed[name.strip()] = value.strip() or value
    return parsed


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Parse `--set` arguments. A value is decoded as JSON if possible, and is otherwise a string."""
    return {name: _parse_value(text) for name, text in parse_pairs(pairs, "--set").items()}


def parse_size(text: object) -> Size:
    if not (match := _SIZE.fullmatch(str(text))):
        raise MmgrError(f"A size is WIDTHxHEIGHT, such as 1280x720, not '{text}'.")
    return int(match[1]), int(match[2])


def parse_value_range(value: object) -> list[float]:
    """Parse a pair such as `-1,1`, `(-1, 1)`, `[0, 255]` or `-1..1`, raising `MmgrError` if it is invalid."""
    match = _VALUE_RANGE.fullmatch(str(value).replace("\N{MINUS SIGN}", "-").strip("'\""))
    if not match or float(match[1]) >= float(match[2]):
        raise MmgrError(f"value_range is BLACK,WHITE with BLACK < WHITE, such as -1,1, not '{value}'.")
    return [float(match[1]), float(match[2])]


def parse_layout(value: object) -> str:
    """Parse an axis order such as `TCHW` or `b,c,t,h,w`, raising `MmgrError` if it is unknown."""
    layout = re.sub(r"\W", "", str(value)).upper().replace("F", "T")  # diffusers calls the time axis F.
    if f"B{layout.removeprefix('B')}" not in LAYOUTS:
        raise MmgrError(f"layout is one of {', '.join(LAYOUTS)}, with or without the B, not '{value}'.")
    return layout


def apply_overrides(defaults: Mapping[str, Any], overrides: Mapping[str, Any], model: str) -> dict[str, Any]:
    """Return `defaults` updated with `overrides`, raising `MmgrError` for a setting that `model` lacks."""
    for name in overrides.keys() - defaults.keys():
        hint = f"Its settings are: {', '.join(defaults)}." if defaults else "It has none."
        raise MmgrError(f"{model} has no setting '{name}'. {hint}")
    return {**defaults, **overrides}


def _parse_value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return _PYTHON_LITERALS.get(text, text)
