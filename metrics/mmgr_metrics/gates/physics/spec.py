"""The two physics gates, which a judge decides."""

from dataclasses import replace
from pathlib import Path

from mmgr_metrics.gate import Criterion, Gate
from mmgr_metrics.registry import register_gate

PHYSICAL_CONCEPTS_GATE = Gate(
    task="physical_concepts",
    version=3,
    criteria=(
        Criterion(
            "physics_accuracy",
            "What happens is physically possible: gravity, momentum, friction and the materials act as they "
            "really do, effects follow their causes, and nothing passes through a solid, appears or "
            "vanishes.",
        ),
        Criterion(
            "motion_quality",
            "There is motion, and it is continuous and at a natural pace, without jumps, freezes, cuts or "
            "bodies that change shape for no reason.",
        ),
        Criterion(
            "visual_realism",
            "It looks like real footage: materials, light and shadows are believable, with no glaring "
            "artefact.",
        ),
        Criterion(
            "prompt_adherence",
            "The objects, the setting and every action that the prompt names are shown.",
            outcome=True,
        ),
    ),
    rule_protocols=(),
    needs_judge=True,
    card_paths=(Path(__file__).with_name("physical_concepts.md"),),
    judge_reference_keys=("physics_focus", "expected_motion"),
    rubric=(
        "The expected motion says what a real recording would show; any other outcome that real physics "
        "allows for the scene is right too. Grade the criteria apart: a beautiful clip can break physics, "
        "and a plain one can obey it. Fail a criterion for a fault that an attentive viewer would notice, "
        "not for compression or a flaw in the far background. If the event never takes place, its physics "
        "is not shown, so physics_accuracy is 0."
    ),
)
register_gate(PHYSICAL_CONCEPTS_GATE)

SPORTS_GATE = replace(
    PHYSICAL_CONCEPTS_GATE,
    task="sports",
    card_paths=(Path(__file__).with_name("sports.md"),),
    rubric=f"{PHYSICAL_CONCEPTS_GATE.rubric} "
    "Follow the athlete's body: limbs keep their number and length, joints bend as "
    "human joints do, and each change of speed or spin comes from a push, a grip or a change of posture. "
    "Imperfect technique is no fault.",
)
register_gate(SPORTS_GATE)
