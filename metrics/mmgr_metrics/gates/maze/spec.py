"""The Maze gate's criteria."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmgr_core.media.outputs import Output
from mmgr_dataset.task import Row
from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.overlay import Overlay
from mmgr_metrics.registry import register_gate
from mmgr_metrics.results import Findings


class MazeGate(Gate):
    def assess_output(self, row: Row, output: Output, options: ReaderOptions) -> Findings:
        from mmgr_metrics.gates.maze.assess import assess_output

        return assess_output(row, output, options)

    def build_overlay(self, row: Row, details: Mapping[str, Any]) -> Overlay:
        from mmgr_metrics.gates.maze.assess import build_overlay

        return build_overlay(row, details)

    def read_problem(self, image: np.ndarray, options: ReaderOptions) -> Row:
        from mmgr_metrics.gates.maze.assess import read_problem

        return read_problem(image, options)


GATE = MazeGate(
    task="maze",
    version=3,
    criteria=(
        Criterion(
            "maze_changed",
            "In some frame a wall block is added, removed or repainted, the goal is moved or copied, a "
            "second agent is present, or the maze is not shown. A trail, a mark left at the start, the "
            "agent hiding the goal and a closing fade do not count.",
            good=0,
            modalities=("video", "image"),
            integrity=True,
        ),
        Criterion(
            "cross_wall",
            "The agent, its path or a trail goes into a wall, or the agent turns up where no short legal "
            "route leads. Touching a wall's edge does not count, nor does legal motion of up to 3 blocks a "
            "frame.",
            good=0,
        ),
        Criterion(
            "target_achievement",
            "The agent finishes on the goal or stays there for half a second. In an image, the drawn path "
            "connects the start with the goal. In a video, the tip of a solid trail along one route is the "
            "agent, but a thin line or paint that branches is not.",
            outcome=True,
        ),
        Criterion(
            "path_match",
            "The blocks visited agree with the solution's: intersection over union is at least 0.75. In an "
            "image, every marked block counts as visited.",
        ),
        Criterion(
            "action_reflection", "The agent turns back, or more than one branch is tried.", required=()
        ),
    ),
    card_paths=(Path(__file__).with_name("card.md"),),
    judge_reference_keys=("grid", "start", "goal", "path"),
    judge_reference_note="Cells are [row, column], counted from 0.",
    rule_protocols=("verified", "paper"),
    rubric=(
        "Black blocks are walls and white blocks are corridors. The green square is the agent and the red "
        "square is the goal. A video moves the agent, an image draws a path in any colour, and text lists "
        "one move per block. Compare with the input picture. A change of size, tint or framing that keeps "
        "the whole route in view is harmless."
    ),
)
register_gate(GATE)
