"""The Sudoku gate's criteria."""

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
from mmgr_metrics.versions import hash_ocr_weights


class SudokuGate(Gate):
    def assess_output(self, row: Row, output: Output, options: ReaderOptions) -> Findings:
        from mmgr_metrics.gates.sudoku.assess import assess_output

        return assess_output(row, output, options)

    def build_overlay(self, row: Row, details: Mapping[str, Any]) -> Overlay:
        from mmgr_metrics.gates.sudoku.assess import build_overlay

        return build_overlay(row, details)

    def read_problem(self, image: np.ndarray, options: ReaderOptions) -> Row:
        from mmgr_metrics.gates.sudoku.assess import read_problem

        return read_problem(image, options)

    def get_reader_version(self, options: ReaderOptions) -> str:
        if options.ocr == ReaderOptions.ocr:
            return ""
        return f"+{options.ocr}" + (f".{hash_ocr_weights(options.ocr_model)}" if options.ocr_model else "")


GATE = SudokuGate(
    task="sudoku",
    version=3,
    criteria=(
        Criterion(
            "clues_changed",
            "At some moment a given digit shows as another digit or is gone, or the grid is out of view. "
            "A cursor, hand or highlight that passes over a given digit does not count",
            good=0,
            integrity=True,
        ),
        Criterion(
            "constraint_violation",
            "The final grid has a digit twice in one row, column or box, or has one that is out of range",
            good=0,
            outcome=True,
        ),
        Criterion(
            "completion_accuracy",
            "The share of the puzzle's empty cells that hold the right digit in the final grid",
            is_fraction=True,
            outcome=True,
        ),
        Criterion(
            "action_reflection",
            "The digits are written over several steps, not all at once",
            modalities=("video",),
            required=(),
        ),
    ),
    card_paths=(Path(__file__).with_name("card.md"),),
    judge_reference_keys=("puzzle", "solution"),
    rule_protocols=("verified", "paper"),
    rubric=(
        "Digits may be in any font, colour or handwriting. The final grid is what each cell last showed "
        "legibly, so a cursor left on a cell or a fade at the end costs nothing. A cell that can never be "
        "read, or that holds two digits, is wrong. Digits run from 1 to the number of cells a side."
    ),
)
register_gate(GATE)
