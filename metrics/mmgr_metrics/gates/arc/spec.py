"""The ARC gate's criteria."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmgr_core.media.outputs import Output
from mmgr_dataset.task import Row
from mmgr_dataset.tasks.arc.spec import PALETTE
from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.overlay import Overlay
from mmgr_metrics.registry import register_gate
from mmgr_metrics.results import Findings

_DIGITS = ", ".join(f"{digit} {name}" for digit, name in enumerate(PALETTE))


class ArcGate(Gate):
    def assess_output(self, row: Row, output: Output, options: ReaderOptions) -> Findings:
        from mmgr_metrics.gates.arc.assess import assess_output

        return assess_output(row, output, options)

    def build_overlay(self, row: Row, details: Mapping[str, Any]) -> Overlay:
        from mmgr_metrics.gates.arc.assess import build_overlay

        return build_overlay(row, details)


GATE = ArcGate(
    task="arc",
    version=3,
    card_paths=(Path(__file__).with_name("card.md"),),
    judge_reference_keys=("test_input", "answer"),
    criteria=(
        Criterion(
            "valid_solution",
            "The final grid equals the answer: the same rows and columns, and every cell the same colour",
            outcome=True,
            parts=("grid_integrity", "color_accuracy"),
        ),
        Criterion(
            "grid_integrity",
            "There is one final grid, its cells can be counted, and it has the answer's numbers of rows and "
            "columns. A drawn grid lies inside the answer panel and is wholly in the frame",
            required=(),
            integrity=True,
        ),
        Criterion("color_accuracy", "Every cell of the answer is there, in the right colour", required=()),
        Criterion(
            "cell_accuracy",
            "The share of cells that have the right colour; 0 if the dimensions are wrong",
            is_fraction=True,
            required=(),
        ),
        Criterion(
            "examples_changed",
            "An example or the test input is repainted, covered or out of view in some frame",
            good=0,
            modalities=("video", "image"),
            required=(),
        ),
        Criterion(
            "pattern_recognition",
            "The attempt follows the rule that the examples show, even if it slips in places",
            required=(),
        ),
    ),
    rubric=(
        "The problem shows example pairs of grids that share one hidden rule, a test input, and an empty "
        "answer panel. The output must give the grid that the rule makes of the test input. In the ground "
        f"truth, a grid is a list of rows and each digit is a colour: {_DIGITS}. A drawn grid may have any "
        "cell size and any place inside the panel. In a clip only the last frame counts, or the last "
        "legible one if the clip fades out. In text, the grid that counts is "
        "the last grid given as the answer. First count the rows and columns of the output's grid, then "
        "compare it with the answer row by row. A grid that merely resembles the answer is wrong: one wrong "
        "or unfilled cell, a missing row or an extra column is enough. So is a grid whose cells cannot be "
        "counted, a grid that extends outside the panel's area, or a picture of the grid alone without the "
        "problem. Repainted examples, a watermark, blur and a colour shift do not make a right grid wrong, "
        "and neither does a panel that is recolored, even to the page's white, or covered by the grid."
    ),
)
register_gate(GATE)
