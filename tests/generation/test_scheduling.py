"""The order of outputs, and the scores of a run that was stopped early."""

import shutil
from collections import Counter
from itertools import islice, product
from random import Random

import pytest

from mmgr_core.run.directory import RunDirectory
from mmgr_core.run.manifest import ExpectedTask, RunManifest
from mmgr_core.run.ranks import Rank
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_dataset.stratified_sampling import order_proportionally
from mmgr_generators.scheduling import assign_ranks, iter_rank_outputs, order_sample_keys
from mmgr_metrics.score_files import load_scored_run
from tests.generation.runs import read_outputs
from tests.generation.service import Service
from tests.loopback import Loopback

IDS = {
    task: [f"{task}-{index}" for index in range(count)]
    for task, count in {"a": 240, "b": 120, "c": 24}.items()
}


@pytest.fixture
def generate_until_stopped(generate, tmp_path):
    """Run a model that gives `output_count` wrong answers and then stops the run."""

    def run_until_stopped(output_count, options="", tasks="maze sudoku"):
        (tmp_path / "stopping.py").write_text(
            "from mmgr_generators import RunStopped\nseeds = []\n"
            "def generate(prompt, image, seed):\n"
            "    seeds.append(seed)\n"
            f"    if len(seeds) > {output_count}: raise RunStopped('stopped')\n"
            "    return 'Answer: U'\n"
        )
        shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)
        return generate(tmp_path / "stopping.py", f"{tasks} --modality text --same-model {options}")

    return run_until_stopped


@pytest.fixture
def score_tasks(data, out):
    from mmgr_metrics.runs.scoring import RunSettings, score_run

    return lambda: score_run(out, BuiltDirectory(data), RunSettings(workers=1)).summary.tasks


@pytest.mark.parametrize("seed", range(3))
def test_every_prefix_is_proportional_on_every_axis(seed):
    rng = Random(seed)
    axes = {
        str(index): {
            "version": index < 73,
            "level": rng.choices("emh", [1, 3, 6])[0],
            "size": rng.randrange(11),
        }
        for index in range(456)
    }
    order = order_proportionally(axes, Random(seed))
    assert sorted(order) == sorted(axes) and order == order_proportionally(axes, Random(seed))
    totals, counts = Counter(item for values in axes.values() for item in values.items()), Counter()
    for length, id_ in enumerate(order, 1):
        counts.update(axes[id_].items())
        assert max(abs(counts[item] - length * total / 456) for item, total in totals.items()) < 2


def test_first_samples_come_first_with_tasks_interleaved():
    keys = order_sample_keys(IDS, 5)
    assert [key.sample for key in keys] == sorted(list(range(5)) * 384)
    assert Counter(key.task for key in keys[:96]) == {"a": 60, "b": 30, "c": 6}
    assert [key.id for key in keys[:384] if key.task == "b"] == IDS["b"]


def test_weights_are_swapped_twice_and_first_samples_still_come_first():
    keys = order_sample_keys(IDS, 5, {"c"})
    assert {key.sample for key in keys[:384]} == {0}
    assert [index for index, key in enumerate(keys) if key.task == "c"] == list(range(360, 480))


@pytest.mark.parametrize("world_size", [2, 3, 8])
def test_ranks_get_whole_instances_of_every_task_and_jointly_follow_the_order(world_size):
    keys = order_sample_keys(IDS, 2)
    ranks = assign_ranks(keys, world_size)
    shards = [
        list(iter_rank_outputs(keys, ranks, Rank(index, world_size), lambda _: False))
        for index in range(world_size)
    ]
    assert sorted(key for shard in shards for key in shard) == sorted(keys)
    assert {key for shard in shards for key in shard[:10]} == set(keys[: 10 * world_size])
    assert all(ranks[key] == ranks[key._replace(sample=0)] for key in keys)
    assert {(ranks[key], key.task) for key in keys} >= set(product(range(world_size), "ab"))


def test_rank_keeps_the_prefix_complete_when_another_rank_stalls():
    keys = order_sample_keys(IDS, 5)
    outputs = iter_rank_outputs(keys, assign_ranks(keys, 2), Rank(0, 2), lambda _: True)
    first_outputs = list(islice(outputs, 100))
    assert set(keys[:90]) <= set(first_outputs)
    assert sorted([*first_outputs, *outputs]) == sorted(keys)


def test_stopped_run_is_a_partial_estimate_and_grows_to_a_full_run(generate_until_stopped, score_tasks):
    for output_count, expected_count, is_partial in [(6, 3, True), (6, 6, True), (99, 12, False)]:
        generate_until_stopped(output_count, "--samples 2")
        for task in map(score_tasks().get, ("maze", "sudoku")):
            assert (task.outputs, task.partial) == (expected_count, is_partial)
            assert "missing" not in task.statuses


def test_deleted_outputs_stay_in_the_denominator(generate_until_stopped, score_tasks, out):
    generate_until_stopped(16)
    shutil.rmtree(out / "maze")
    shutil.rmtree(out / "sudoku")
    assert score_tasks()["maze"].statuses == {"missing": 8}
    shutil.rmtree(out / "records" / "maze")
    assert score_tasks()["maze"].statuses == {"missing": 8}
    shutil.rmtree(out / "records")
    assert score_tasks()["maze"].statuses == {"missing": 30}


def test_outputs_of_an_earlier_filter_do_not_bias_the_estimate(
    generate_until_stopped, score_tasks, out, data
):
    built_directory = BuiltDirectory(data)
    axes = built_directory.read_axes("maze")
    order = built_directory.order_ids("maze", axes)
    size = next(axes[id_]["size"] for id_ in reversed(order) if axes[id_]["size"] != axes[order[0]]["size"])
    generate_until_stopped(99, f"--samples 1 --where size={size}", "maze")
    generate_until_stopped(1, tasks="maze")
    score_tasks()
    scored = load_scored_run(out)
    assert 0 < len(scored.scores) < len(read_outputs(out))
    assert {score.id for score in scored.scores} == set(order[: len(scored.scores)])
    assert len(scored.summary.unmatched) == len(read_outputs(out)) - len(scored.scores)


@pytest.mark.filterwarnings("ignore:The Sora API")
def test_capped_run_counts_refusals_and_failures_but_not_open_jobs(generate, score_tasks, out):
    pytest.importorskip("openai")
    service = Service()
    service.outcomes = ["refused", "failed"]
    with Loopback(service):
        assert "cap" in generate("compatible:sora-2", "maze --workers 1 --max-cost 2.5").output
    name = min(read_outputs(out))
    (out / name).unlink()
    directory = RunDirectory(out)
    (key,) = (key for key in directory.list_recorded_keys("maze") if key.id in name)
    directory.load_record(key).model_copy(update={"status": "submitted"}).save(directory.get_record_path(key))
    assert score_tasks()["maze"].statuses == {"missing": 1, "refused": 1, "unreadable": 1}


def test_released_trial_is_not_extended_in_another_order(generate, out, data):
    built_directory = BuiltDirectory(data)
    released_ids = [next(iter(built_directory.read_axes("maze")))]  # Release 0.1 began with the first row.
    assert released_ids != built_directory.select_ids("maze", limit=1)
    tasks = {"maze": ExpectedTask(edition=built_directory.get_edition("maze"), ids=released_ids)}
    manifest = RunManifest(model="cheat", modality="text", samples=1, tasks=tasks, baseline=True)
    manifest.save(out / "run.json")
    assert "--limit order of release 0.1" in generate("cheat", "maze --modality text --limit 1").output
    assert RunDirectory(out).load_manifest() == manifest and not read_outputs(out)
    assert generate("cheat", "maze --modality text").status == 0 and len(read_outputs(out)) == 6
