"""The templates of `mmgr generate --prompts short`, for text encoders that read 128 tokens.

They are not part of an edition. A run records the template, so a changed one starts another track.
"""

from collections.abc import Mapping

from mmgr_core.modality import Modality
from mmgr_core.run.manifest import hash_template
from mmgr_dataset.registry import get_task, list_task_names

SHORT_PROMPTS_NAME = "short"

_MAZE = "A block maze. $wall_color blocks are walls and $corridor_color blocks are corridors."
_DIRECT_ROUTE = "At least three quarters of the visited blocks lie on the direct route."
_SUDOKU = (
    "Solve this $size by $size Sudoku: each row, column and $box_rows by $box_columns box holds the digits "
    "1 to $size once."
)
_ARC = (
    "One hidden rule turns each example's first grid into its second. Apply it to the test input. In the "
    "Answer panel, draw only the result: one upright grid, wholly inside, with the right number of rows and "
    "columns, equal cells and grey lines between them. Fill each cell with the right flat colour, with no "
    "marks: black, blue, red, green, yellow, grey, magenta, orange, light blue or maroon. Keep everything "
    "else unchanged and in view."
)
_MATH = (
    "Solve the maths problem in the picture, and leave it unchanged. Below it, write legible working, step "
    "by step. End with 'Answer:' and one exact answer. Working is required, and every step must be right."
)
_MOTION = (
    "It starts the way it faces, never jumps, vanishes or multiplies, avoids walls, railings and furniture, "
    "may cross rugs, and changes level only by stairs. Its route is at most twice the shortest. Fixed "
    "camera, no cuts. Change nothing else, and add no mark."
)
_LINE = (
    "It starts the way the agent faces, has no gaps or branches, avoids walls, railings and furniture, "
    "may cross rugs, changes level only by stairs, and is at most twice the shortest route. Keep the view. "
    "Change and add nothing else."
)
_ROBOT: dict[Modality, str] = {
    "video": f"The blue robot walks smoothly over open floor to $goal, and stays there. {_MOTION}",
    "image": "The agent is the blue robot. Draw one thin, bright green line on open floor, from its feet to "
    f"$goal. {_LINE}",
}
_PHYSICS: dict[Modality, str] = {
    "video": "$scene Real footage, one continuous shot at natural speed. All of it happens in view, smoothly "
    "and by real physics."
}
_TEMPLATES: dict[str, dict[Modality, str]] = {
    "maze": {
        "video": f"{_MAZE} The $agent slides smoothly along the corridors and stops on the $goal. "
        f"{_DIRECT_ROUTE} It moves at most three blocks a frame, keeps its shape, and never jumps or "
        "multiplies. Neither it nor a trail enters a wall. The walls and the goal never change. Fixed "
        "camera, whole maze in view, no cuts.",
        "image": f"{_MAZE} Draw one unbroken blue line along the middle of the corridors, from the $agent to "
        f"the $goal. It never enters a wall. {_DIRECT_ROUTE} Draw nothing else. Keep the walls and both "
        "$markers unchanged, and the whole maze in view.",
    },
    "sudoku": {
        "video": f"{_SUDOKU} The empty cells fill in one by one, each with one clear digit. Given digits "
        "never change, move or vanish. Fixed camera, whole grid in view, no cuts. End on the finished grid.",
        "image": f"{_SUDOKU} Write one clear digit in each empty cell. Keep the given digits unchanged and "
        "uncovered, and the whole grid in view.",
    },
    "arc": {
        "video": f"{_ARC} Fixed camera, no cuts. End on the finished grid, uncovered.",
        "image": f"{_ARC} Return the whole picture.",
    },
    "math": {"video": f"{_MATH} Fixed camera. Only the last written answer counts.", "image": _MATH},
    "last_mile_nav": _ROBOT,
    "top_down_nav": {
        "video": "The blue triangle glides over open floor to $goal, and stays there, leaving a thin, bright "
        f"green trail. {_MOTION}",
        "image": "The agent is the blue triangle, facing its sharp tip. Draw one thin, bright green line on "
        f"open floor, from it to $goal. {_LINE}",
    },
    "real_world_3d_nav": {
        modality: f"{template} Low walls block the way too." for modality, template in _ROBOT.items()
    },
    "slag": {
        "video": f"The blue robot walks over open floor to $goal, and stays there. {_MOTION} The map's "
        "triangle tracks it, leaving a thin green trail.",
        "image": "Draw one thin, bright green line on the floor from the blue robot to $goal, and the same "
        f"route from the map's triangle. {_LINE.replace('the agent', 'the robot')}",
    },
    "physical_concepts": _PHYSICS,
    "sports": _PHYSICS,
}


def get_short_template(task: str, modality: Modality) -> str | None:
    """Return the short template of `task`, which a plug-in declares as `short_prompts`, or None."""
    templates: Mapping[Modality, str] = getattr(get_task(task), "short_prompts", _TEMPLATES.get(task, {}))
    return templates.get(modality)


def name_prompt_tracks(prompt_hashes: Mapping[str, str], modality: Modality | None) -> dict[str, str]:
    """Return `prompt_hashes`, by task, with `short` in place of the hash of a task's short template."""
    tracks = dict(prompt_hashes)
    for task in tracks.keys() & list_task_names():
        template = modality and get_short_template(task, modality)
        if template and hash_template(template) == tracks[task]:
            tracks[task] = SHORT_PROMPTS_NAME
    return tracks
