"""The Maze gate's lower bound on the length of a rollout. Scoring does not import this module."""

from math import ceil

from mmgr_dataset.rows import Row, reference_of
from mmgr_dataset.tasks.maze.layout import Maze
from mmgr_metrics.gates.maze.config import RULES

_TRAIL_TOLERANCE = 1  # Blocks per frame beyond the limit that the gate accepts of an agent with a trail.


def compute_min_frame_count(row: Row, fps: float) -> int:
    """Return a frame count below which no video that starts on the input image passes.

    The speed limit is per frame, and a video may end on arrival, so `fps` has no effect.
    """
    maze = Maze.from_reference(reference_of(row))
    move_count = len(maze.find_route(maze.start, maze.goal)) - 1
    return 1 + ceil(move_count / (RULES.max_moves_per_frame + _TRAIL_TOLERANCE))
