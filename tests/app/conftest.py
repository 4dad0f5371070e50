import shutil
import socket
from functools import cache

import pytest

from benchmarks.pages import launch_chromium, make_synthetic_scores, save_synthetic_run
from mmgr_app.leaderboard.store import SubmissionStore
from mmgr_app.submission.archive import Declaration
from mmgr_app.submission.catalog import Catalog
from mmgr_app.submission.packing import build_manifest, pack_submission
from mmgr_dataset.built_directory import BuiltDirectory
from mmgr_generators.session import generate_run
from mmgr_metrics.runs.scoring import RunSettings, score_run
from mmgr_metrics.score_files import load_scored_run


@pytest.fixture(autouse=True)
def _in_process_scoring(in_process_scoring):
    pass


@pytest.fixture(scope="session")
def injection_text():
    """Text that is interpreted as HTML, a template, LaTeX or a formula unless it is escaped."""
    return '=1+1 <img src=x class=injected> ${7*7} {{7*7}} \\input{x} | [a](b) & "'


@pytest.fixture(scope="session")
def built_directory(built):
    return BuiltDirectory(built)


@pytest.fixture(scope="session")
def catalog(built_directory):
    return Catalog.from_built_directory(built_directory)


@pytest.fixture(scope="session")
def _cached_run_factory(tmp_path_factory, built_directory):
    @cache
    def create_run(model, modality):
        run = tmp_path_factory.mktemp("runs") / model
        size = {"samples": 1, "limit": 2} if modality == "video" else {}
        generate_run(model, run, data=built_directory.path, tasks=["maze"], modality=modality, **size)
        score_run(run, built_directory, RunSettings(workers=1))
        return run

    return create_run


@pytest.fixture
def baseline_run_factory(_cached_run_factory, tmp_path):
    """A factory that copies a baseline's scored Maze run. A video run is partial."""

    def copy_run(model, modality):
        path = shutil.copytree(_cached_run_factory(model, modality), tmp_path / f"{model}-{modality}")
        return load_scored_run(path)

    return copy_run


@pytest.fixture
def synthetic_run_factory(built_directory, tmp_path_factory):
    """A factory of runs with synthetic score rows, which `edit` may modify before they are saved."""

    def create_run(model="model", skill=0.8, samples=5, edit=lambda scores: None):
        scores = make_synthetic_scores(built_directory, model, skill, samples)
        edit(scores)
        return save_synthetic_run(tmp_path_factory.mktemp("run"), built_directory, model, scores)

    return create_run


@pytest.fixture
def submission_factory(catalog):
    def create_submission(run, **declared):
        declaration = Declaration(manifest=build_manifest(run), **declared)
        return pack_submission(run, declaration, catalog, run.path / "submission.zip")

    return create_submission


@pytest.fixture
def loopback_only_dns(monkeypatch):
    """A DNS patch that fails the test if this process resolves a non-loopback host."""
    others, look_up = [], socket.getaddrinfo

    def resolve_loopback_only(host, *rest, **options):
        if host not in ("127.0.0.1", "localhost"):
            others.append(host)
            raise socket.gaierror(host)
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    yield
    assert not others


@pytest.fixture
def store_factory(tmp_path, catalog, built):
    return lambda **options: SubmissionStore(
        tmp_path / "board", catalog, lambda tasks: BuiltDirectory(built), **options
    )


@pytest.fixture(scope="module")  # Playwright's event loop must end before tests that run their own.
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with launch_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A browser page that fails the test on a script error or a non-loopback request."""
    errors = []
    page = browser.new_page(viewport={"width": 1366, "height": 800})
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(str(error)))

    def block_request(route):
        errors.append(route.request.url)
        route.abort()

    page.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), block_request)
    yield page
    page.close()
    assert not errors
