"""The Math gate's criteria."""

from pathlib import Path

from mmgr_core.media.outputs import Output
from mmgr_dataset.task import Row
from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.options import ReaderOptions
from mmgr_metrics.registry import register_gate
from mmgr_metrics.results import Findings

FINAL = "final_correctness"


class MathGate(Gate):
    def assess_output(self, row: Row, output: Output, options: ReaderOptions) -> Findings:
        from mmgr_metrics.gates.math.rules import assess_output

        return assess_output(row, output, options)

    def check_transcript(self, row: Row, answer: str) -> tuple[bool | None, str]:
        from mmgr_metrics.gates.math.rules import check_answer

        return check_answer(row, answer)

    def extract_marked_answer(self, solution: str) -> str:
        from mmgr_metrics.gates.math.rules import extract_marked_answer

        return extract_marked_answer(solution)


GATE = MathGate(
    task="math",
    version=3,
    criteria=(
        Criterion(
            FINAL,
            "The last final answer shown equals the true answer, in any equivalent form.",
            outcome=True,
        ),
        Criterion(
            "intermediate_correctness",
            "Legible working is shown, it leads to the answer given, and every step that is left standing "
            "is valid.",
        ),
        Criterion(
            "action_reflection",
            "It goes back and corrects a step of its own.",
            modalities=("video", "text"),
            required=(),
        ),
    ),
    needs_judge=True,
    card_paths=(Path(__file__).with_name("card.md"),),
    judge_reference_keys=("problem", "answer", "solution"),
    judge_sees_solution_image=False,  # It adds nothing to the reference, and looks like an output.
    transcribed_criterion=FINAL,
    rubric=(
        "Any valid method counts, whether or not it is the reference's. Check each line of the working: a "
        "false equation, scribble that only looks like mathematics, or a leap over the heart of the problem "
        "makes the working wrong even if the answer is right. Routine steps may be skipped, and a slip that "
        "is later corrected does no harm. An answer alone is not working. Several different answers left "
        "standing are not one final answer, and an approximation is not an exact answer."
    ),
)
register_gate(GATE)
