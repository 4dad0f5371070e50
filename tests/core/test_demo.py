import pytest


@pytest.mark.usefixtures("in_process_scoring")
def test_demo_writes_a_report_for_each_baseline(mmgr, maze_jobs, tmp_path, monkeypatch):
    monkeypatch.setattr("mmgr_dataset.tasks.maze.instances.list_jobs", lambda *_: maze_jobs)
    status, stdout = mmgr("demo", "--out", tmp_path)
    assert status == 0
    reports = {path.parent.name: path.read_text("utf-8") for path in tmp_path.glob("runs/*/report.html")}
    assert set(reports) == {"oracle", "static", "blind", "cheat"}
    assert stdout.count("Report: ") == 4
    assert "data:image/" in reports["static"] and "data:image/" in reports["cheat"]
