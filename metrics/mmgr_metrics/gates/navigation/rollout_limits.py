"""The navigation gates' lower bound on the length of a rollout. Scoring does not import this module."""

from math import ceil
from random import Random

import numpy as np

from mmgr_core.media.write import Content
from mmgr_core.modality import Modality
from mmgr_dataset.navigation.scene import Scene
from mmgr_dataset.rows import Row, reference_of
from mmgr_dataset.tasks.navigation import baselines
from mmgr_metrics.gates.navigation.config import READER, RULES
from mmgr_metrics.gates.navigation.floor_grid import FloorGrid
from mmgr_metrics.gates.navigation.masks import get_values

_DEPTH_ERROR_FACTOR = 1.5  # An oblique view extends the step limit by the uncertainty of the agent's depth.


def compute_min_frame_count(row: Row, fps: float) -> int:
    """Return a frame count below which no video at `fps` that starts on the input image passes.

    It assumes the shortest path to the goal's edge, without clearance, at the longest legal step.
    """
    scene = Scene.from_reference(reference_of(row))
    grid = FloorGrid(scene)
    goal_distances = grid.compute_distance_field(grid.find_cells_within(scene.goal))
    distance = float(get_values(goal_distances, grid.to_cells(scene.start[:2]))) - READER.max_goal_error
    max_step = float(np.clip(RULES.max_speed / fps, *RULES.step_limit_range))
    if all(view.name != "top_down" for view in scene.views):
        # A gap behind an occluder spans two frame intervals or more, and allows one step beyond `max_speed`.
        max_step = max(_DEPTH_ERROR_FACTOR * max_step, max_step / 2 + RULES.max_speed / fps)
    return 1 + ceil(distance / (max_step + RULES.position_tolerance))


def draw_oracle(row: Row, modality: Modality, rng: Random) -> Content:
    """Draw the oracle, also for an exported record, which lacks the floor that `solution_image` stores."""
    if row.get("solution_image") is not None:
        return baselines.draw_oracle(row, modality, rng)
    route = np.array(Scene.from_reference(reference_of(row)).route)
    return baselines.render_blind_route(row, route[:, 0] + 1j * route[:, 1], modality)
