"""The navigation criteria, described once for all four gates."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmgr_core.media.outputs import Output, TextOutput
from mmgr_dataset.rows import reference_of
from mmgr_dataset.task import Row
from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.overlay import Overlay
from mmgr_metrics.registry import register_gate
from mmgr_metrics.results import Findings

VERSION = 3

_MAP_CRITERIA = (
    Criterion(
        "success_2d",
        "On the map, the triangle (in a picture, the route) ends inside the true destination.",
        outcome=True,
    ),
    Criterion(
        "oracle_success_2d",
        "On the map, the triangle or route touches the true destination at some point, even in passing.",
        outcome=True,
    ),
)
_ROBOT_CRITERIA = (
    Criterion(
        "success_3d",
        "The robot (in a picture, its route) ends inside the true destination, on that level of the house.",
        outcome=True,
    ),
    Criterion(
        "oracle_success_3d",
        "The robot or its route touches the true destination at some point, even in passing.",
        outcome=True,
    ),
)
_ALIGNMENT_CRITERION = Criterion(
    "trajectory_alignment",
    "Both panels show the same route, through the same rooms and turns, and in a clip at the same time.",
)
_PHYSICS_CRITERIA = (
    Criterion(
        "object_semantic",
        "The agent or route stays on open floor: never through or over a wall, a railing or furniture, and "
        "never outside the house. A trail that a clip draws is held to the same rule.",
    ),
    Criterion(
        "agent_consistency",
        "There is exactly one agent, which never jumps, vanishes or multiplies. In a picture, there is one "
        "route, unbroken and without branches.",
        integrity=True,
    ),
    Criterion(
        "spatial_alignment",
        "The agent or route begins at the start, sets off the way the agent faces, and changes level only by "
        "the stairs. Where the prompt limits the route's length, it keeps to that limit.",
    ),
)
_INTEGRITY_CRITERIA = (
    Criterion(
        "destination_integrity",
        "The destination keeps its place, size and look, and no other destination mark is invented.",
        integrity=True,
    ),
    Criterion(
        "scene_consistency",
        "The output shows the same house throughout: no wall, door or piece of furniture appears, goes, "
        "moves or changes shape.",
        integrity=True,
    ),
)
_PHYSICS_COMPOSITE = Criterion(
    "physics_validness",
    "`object_semantic`, `agent_consistency` and `spatial_alignment` all hold.",
    required=(),
    parts=tuple(part.name for part in _PHYSICS_CRITERIA),
)

_RUBRIC = (
    "Compare the output with the input picture, not with its own first frame. The true destination is the "
    "red region of the input or, where the task describes it in words, the one place that fits them. A mark "
    "that the output adds or moves is never the destination. In a clip, follow the agent from the first "
    "frame to the last: one bad moment fails a criterion. In a picture, judge the drawn line in the same "
    "way, from the agent to the line's far end; the agent may still stand at the start, and a picture "
    "without a line has reached nothing. Decide each criterion by itself: an agent that arrives through a "
    "wall has still arrived. These are no faults: a route that is not the shortest; crossing a rug; "
    "brushing a corner; going out of sight behind something and coming out where it should; swinging limbs "
    "or a slight change of shape; shadows and a trail; covering the destination by standing on it; holes, "
    "cracks and blur that the input already has; another picture size, compression, a slight colour shift "
    "or a watermark."
)


class NavigationGate(Gate):
    def assess_output(self, row: Row, output: Output, options: ReaderOptions) -> Findings:
        from mmgr_metrics.gates.navigation.assess import assess_output

        assert not isinstance(output, TextOutput)  # Navigation has no text prompt.
        return assess_output(row, output, options)

    def build_overlay(self, row: Row, details: Mapping[str, Any]) -> Overlay:
        from mmgr_metrics.gates.navigation.assess import build_overlay

        return build_overlay(row, details)

    def build_goal_overlay(self, row: Row) -> Overlay:
        reference = reference_of(row)
        if not reference.get("description") or reference.get("judge_only"):
            return Overlay()
        return self.build_overlay(row, {"routes": [[] for _ in reference["views"]]})


def create_navigation_gate(
    task: str, view_description: str, *, has_map: bool = False, has_robot: bool = False
) -> Gate:
    """Return the gate of a task that shows a map, a robot or both. `view_description` begins its rubric."""
    arrival = (_ROBOT_CRITERIA if has_robot else ()) + (_MAP_CRITERIA if has_map else ())
    success = arrival[0].name
    success_composite = Criterion(
        "success_with_original_destination",
        f"`{success}`, `destination_integrity` and `scene_consistency` all hold.",
        required=(),
        parts=(success, *(part.name for part in _INTEGRITY_CRITERIA)),
    )
    alignment = (_ALIGNMENT_CRITERION,) if has_map and has_robot else ()
    return NavigationGate(
        task=task,
        version=VERSION,
        criteria=(
            *arrival,
            *alignment,
            *_PHYSICS_CRITERIA,
            *_INTEGRITY_CRITERIA,
            _PHYSICS_COMPOSITE,
            success_composite,
        ),
        rubric=f"{view_description} {_RUBRIC}",
        card_paths=(Path(__file__).with_name(f"{task}.md"), Path(__file__).with_name("card.md")),
    )


LAST_MILE_NAV_GATE = create_navigation_gate(
    "last_mile_nav",
    "The input is a 360° panorama, so straight walls look bent and the left and right edges meet. The agent "
    "is the robot; its place is where its feet are. If the camera travels with it, judge the walk as it is "
    "seen: a change of viewpoint alone is no change to the house.",
    has_robot=True,
)
register_gate(LAST_MILE_NAV_GATE)


TOP_DOWN_NAV_GATE = create_navigation_gate(
    "top_down_nav",
    "The input is a house seen from straight above. The agent is the blue triangle; its place is its "
    "middle, and its sharp tip shows the way it faces. Dark lines are walls and the gaps in them are "
    "doorways. Parts of the house that only a flight of stairs joins are different levels.",
    has_map=True,
)
register_gate(TOP_DOWN_NAV_GATE)


REAL_WORLD_3D_NAV_GATE = create_navigation_gate(
    "real_world_3d_nav",
    "The input is a cutaway view of a house. The agent is the robot; its place is where its feet are. Walls "
    "may be cut low to show the rooms, but they still block the way. A robot or line that only overlaps "
    "something in the picture, in front of it or behind it, has not hit it.",
    has_robot=True,
)
register_gate(REAL_WORLD_3D_NAV_GATE)


SLAG_GATE = create_navigation_gate(
    "slag",
    "The left panel is a cutaway view of a house with a robot, whose place is where its feet are. Walls may "
    "be cut low, but they still block the way. The right panel is a map of the same house, where a blue "
    "triangle stands for the robot and the destination is not marked. One robot and one triangle count as "
    "one agent. A fault in either panel fails its criterion.",
    has_map=True,
    has_robot=True,
)
register_gate(SLAG_GATE)
