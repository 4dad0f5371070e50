from itertools import product

import pytest

from mmgr_dataset import get_task

TASKS = ("last_mile_nav", "top_down_nav", "real_world_3d_nav", "slag")
# A job for each number of floors, and between them every fidelity.
JOBS = {"last_mile_nav": (0, 15), "top_down_nav": (5, 25), "real_world_3d_nav": (10, 15), "slag": (0, 20)}


@pytest.fixture(scope="session", params=list(product(TASKS, (0, 1))), ids=lambda pair: f"{pair[0]}-{pair[1]}")
def house(request, session_cache):
    """One house's rows: short and marked, short and described, long and marked, long and described."""
    pytest.importorskip("embreex")
    name, index = request.param
    job = get_task(name).list_jobs(0, None)[JOBS[name][index]]
    return session_cache.load_or_build(f"house-{name}-{index}", job)
