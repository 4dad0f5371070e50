"""The 240 mazes, training samples and the baselines."""

import json
import random
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

import mmgr_dataset
import mmgr_metrics
from mmgr_core.hashing import hash_json
from mmgr_core.media.write import write_output
from mmgr_dataset import MmgrError
from mmgr_dataset.rows import get_row_image, is_held_out, reference_of
from mmgr_dataset.tasks.maze import baselines, selection
from mmgr_dataset.tasks.maze.blind_policies import TURN_CYCLES, evaluate_policies
from mmgr_dataset.tasks.maze.carving import carve_maze
from mmgr_dataset.tasks.maze.layout import Maze, get_neighbors
from mmgr_dataset.tasks.maze.route_search import create_route, improve_route
from mmgr_dataset.tasks.maze.selection import MazeParameters, select_mazes
from mmgr_dataset.tasks.maze.solution import Solution
from mmgr_dataset.tasks.maze.spec import ALGORITHMS, PLACEMENTS
from mmgr_dataset.tasks.maze.symmetry import canonicalize_grid
from mmgr_dataset.tasks.maze.weighted_policies import evaluate_weighted_policies


@pytest.fixture(scope="module")
def rows(maze_jobs):
    """The rows of seed 0, without encoded images."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmgr_dataset.rows._encode_image", lambda image: None)
        return [row for job in maze_jobs for row in job()]


def test_axes_are_balanced(rows):
    axis_counts = Counter((row["algorithm"], row["difficulty"], row["placement"]) for row in rows)
    assert len(axis_counts) == 24
    assert set(axis_counts.values()) == {10}
    sizes = {
        level: {row["size"] for row in rows if row["difficulty"] == level}
        for level in ("easy", "medium", "hard")
    }
    assert sizes == {"easy": {3, 4, 5}, "medium": {6, 7, 8, 9}, "hard": {10, 11, 12, 13}}


def test_mazes_are_perfect_distinct_and_within_length_bounds(rows):
    assert len({canonicalize_grid(reference_of(row)["grid"]) for row in rows}) == 240
    for row in rows:
        reference = reference_of(row)
        maze, path = Maze.from_reference(reference), reference["path"]
        edge_count = (
            sum(neighbor in maze.corridors for cell in maze.corridors for neighbor in get_neighbors(cell))
            // 2
        )
        assert edge_count + 1 == len(maze.corridors) == len(maze.compute_distances(maze.start))
        assert (np.abs(np.diff(path, axis=0)).sum(axis=1) == 1).all()
        assert 6 <= len(path) - 1 <= 220
        assert len(path) <= 0.7 * len(maze.corridors)
        ends = ["corner" if set(end) <= {1, 2 * row["size"] - 1} else "random" for end in (path[0], path[-1])]
        assert "-".join(ends) == row["placement"]


def test_seed_determines_the_row_ids(rows):
    assert hash_json([row["id"] for row in rows])[:12] == "636eae0b32e5"


def test_wilson_distribution_is_uniform():
    rng = random.Random(0)
    counts = Counter(carve_maze("wilson", 3, rng) for _ in range(192 * 30))
    assert len(counts) == 192  # The spanning trees of a 3×3 grid.
    assert 10 < min(counts.values()) <= max(counts.values()) < 55


def test_samples_never_share_a_layout_with_a_build(rows):
    assert all(is_held_out(canonicalize_grid(reference_of(row)["grid"])) for row in rows)
    for seed in range(6):
        row = mmgr_dataset.sample("maze", seed, size=3, algorithm="dfs")
        assert (row["size"], row["algorithm"], row["difficulty"]) == (3, "dfs", "easy")
        assert not is_held_out(canonicalize_grid(reference_of(row)["grid"]))


def test_contradictory_axes_are_rejected():
    with pytest.raises(MmgrError, match="size 12 is not easy"):
        mmgr_dataset.sample("maze", 0, size=12, difficulty="easy")


def test_image_matches_the_reference():
    row = mmgr_dataset.sample("maze", 0, size=13)
    reference, image = reference_of(row), get_row_image(row)
    x0, y0, x1, y1 = reference["box"]
    centers = image[y0 + 12 : y1 : 24, x0 + 12 : x1 : 24]
    assert ["".join("." if pixel.any() else "#" for pixel in line) for line in centers] == reference["grid"]
    assert centers[tuple(reference["start"])].argmax() == 1
    assert centers[tuple(reference["goal"])].tolist() == [230, 0, 0]


@pytest.mark.parametrize("modality", ["video", "image", "text"])
@pytest.mark.parametrize("size", [3, 11])
def test_the_oracle_passes_and_the_cheat_crosses_a_wall(modality, size, tmp_path):
    row = mmgr_dataset.sample("maze", 1, size=size)
    oracle, cheat = (
        mmgr_metrics.score(row, write_output(baseline(row, modality, random.Random(0)), tmp_path / "out"))
        for baseline in (baselines.draw_oracle, baselines.draw_cheat)
    )
    assert (oracle.passed, oracle.evidence, oracle.criteria["action_reflection"]) == (True, [], 0)
    assert (cheat.passed, cheat.criteria["cross_wall"], cheat.criteria["target_achievement"]) == (False, 1, 1)
    assert not cheat.criteria.get("maze_changed")
    assert cheat.progress < 1


def test_blind_pass_rates_are_within_the_selection_limits(rows):
    mazes = [Maze.from_reference(reference_of(row)) for row in rows]
    solutions = [Solution(maze, maze.find_route(maze.start, maze.goal)) for maze in mazes]
    pass_counts = sum(evaluate_policies(solution) for solution in solutions)
    assert pass_counts[: -len(TURN_CYCLES)].max() <= 0.05 * len(rows)
    assert pass_counts[-len(TURN_CYCLES) :].max() <= 0.0625 * len(rows)
    assert sum(evaluate_weighted_policies(solution) for solution in solutions).max() <= 0.05 * len(rows)
    assert sum(solution.compute_random_pass_probability() for solution in solutions) <= 0.05 * len(rows)


def test_selection_raises_when_a_policy_exceeds_the_limit(monkeypatch):
    monkeypatch.setattr(selection, "_MIN_SET_SIZE", 1)
    monkeypatch.setattr(selection, "_MAX_ROUTE_COUNT", 2)
    with pytest.raises(MmgrError, match="more than 5% of the mazes"):
        select_mazes([MazeParameters("dfs", "easy", 3, "corner-corner")], random.Random(0), lambda grid: True)


@pytest.mark.parametrize("size", [4, 9])
def test_moved_walls_are_few_and_lower_the_blind_score(size):
    rng, improvement_count = random.Random(0), 0
    for _ in range(10):
        grid = carve_maze("dfs", size, rng)
        if route := create_route(grid, "random-random", rng):
            versions = [route, *improve_route(route, 50, rng)]
            assert all(later.blind_score < earlier.blind_score for earlier, later in pairwise(versions))
            changed_count = sum(
                a != b for a, b in zip("".join(grid), "".join(versions[-1].grid), strict=True)
            )
            assert changed_count <= 2 * (size + 1)
            improvement_count += len(versions) - 1
    assert improvement_count > 0


def test_all_eight_symmetries_have_one_canonical_grid():
    blocks = np.array([list(row) for row in carve_maze("wilson", 5, random.Random(0))])
    grids = {tuple(map("".join, np.rot90(side, turns))) for side in (blocks, blocks.T) for turns in range(4)}
    assert len(grids) == 8
    assert {canonicalize_grid(grid) for grid in grids} == {min(grids)}


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_smallest_size_has_grids_for_builds_and_samples(placement):
    for algorithm, held_out in product(ALGORITHMS, (True, False)):
        requests = [MazeParameters(algorithm, "easy", 3, placement)]
        (maze,) = select_mazes(
            requests, random.Random(0), lambda grid, side=held_out: is_held_out(grid) == side
        )
        assert is_held_out(canonicalize_grid(maze.grid)) == held_out


def test_selection_raises_when_no_grid_is_accepted(monkeypatch):
    monkeypatch.setattr(selection, "_MAX_CARVE_COUNT", 10)
    with pytest.raises(MmgrError, match="none of 10 grids"):
        select_mazes(
            [MazeParameters("dfs", "easy", 3, "corner-corner")], random.Random(0), lambda grid: False
        )


def test_the_blind_baseline_does_not_read_the_solution():
    row = mmgr_dataset.sample("maze", 0, size=9, algorithm="wilson")
    reference = {key: value for key, value in reference_of(row).items() if key != "path"}
    answer = baselines.draw_blind({**row, "reference": json.dumps(reference)}, "text", random.Random(0))
    criteria = mmgr_metrics.score(row, answer, modality="text").criteria
    assert [criteria[name] for name in ("cross_wall", "target_achievement", "path_match")] == [0, 1, 0]
