"""Real work: ten releases of cachetools, replayed as a lane. The sdists are fetched, not stored."""

import hashlib
import json
import shlex
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.slow

AGENT = """
    release={releases}/cachetools-$LANE_TASK
    rm -r src/cachetools; cp -r "$release/src/cachetools" src/
    for test in tests/*.py; do [ -e "$release/$test" ] || rm "$test"; done
"""


@pytest.fixture(scope="module")
def replay(shared):
    return json.loads((shared / "replay.json").read_text())


@pytest.fixture(scope="module")
def releases(replay, request, tmp_path_factory):
    kept, unpacked = request.config.cache.mkdir("cachetools"), tmp_path_factory.mktemp("releases")

    def fetch(version):
        sdist = kept / f"cachetools-{version}.tar.gz"
        if not sdist.exists():
            folder = unpacked / f"download-{version}"
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder]
            options = ["--no-binary", "cachetools", "--no-build-isolation"]
            subprocess.run([*pip, *options, f"cachetools=={version}"], check=True)
            shutil.move(folder / sdist.name, sdist)
        assert hashlib.sha256(sdist.read_bytes()).hexdigest() == replay["sdist_sha256"][version]
        with tarfile.open(sdist) as archive:
            archive.extractall(unpacked, filter="data")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fetch, replay["versions"]))
    return unpacked


def write_lane(project, replay, releases, sabotage=""):
    ignore = shutil.ignore_patterns("PKG-INFO", "*.egg-info")
    base = releases / f"cachetools-{replay['base_version']}"
    shutil.copytree(base, project.root, ignore=ignore, dirs_exist_ok=True)
    tasks = []
    for step in replay["steps"]:
        version = step["version"]
        bumped = {"file": "src/cachetools/__init__.py", "text": f'__version__ = "{version}"'}
        task = {
            "id": version,
            "title": f"Release {version}",
            "needs": [earlier["id"] for earlier in tasks[-1:]],
            # A release changes the version that the last one's `contains` check looks for.
            "supersedes": [last["id"] for last in tasks[-1:] if "contains" in last["checks"][0]],
            "scope": ["src/cachetools/**"],
            "revises": step["test_paths_removed"],
            "checks": [
                {"test": step["check_paths"]} if step["fails_first"] else {"contains": bumped}
            ],
        }
        release = releases / f"cachetools-{version}"
        tests = set(step["test_paths"]) - set(step["test_paths_removed"])
        if tests:
            task["given"] = project.folder(version, {t: (release / t).read_bytes() for t in tests})
        tasks.append(task)
    project.new(
        tasks,
        AGENT.format(releases=releases) + sabotage,
        commands={"test": shlex.join(replay["test_command"]) + " --junitxml={junit} {files}"},
        regression=[{"test": replay["suite_paths"]}],
        limits={"failures": 1},
    )


def test_the_lane_reaches_the_last_release(project, replay, releases):
    write_lane(project, replay, releases)
    project.cli("run")
    assert project.calls() == replay["versions"][1:]
    final = releases / "cachetools-5.4.0"
    for folder in ("src/cachetools/", "tests/"):
        expected = {folder + path.name: path.read_text() for path in (final / folder).iterdir()}
        landed = {name for name in project.landed_files() if name.startswith(folder)}
        assert {name: project.landed(name) for name in landed} == expected


def test_a_release_that_breaks_an_older_feature_does_not_land(project, replay, releases):
    sabotage = """
    [ "$LANE_TASK" != 5.2.0 ] || echo 'FIFOCache.popitem = None' >> src/cachetools/__init__.py
    """
    write_lane(project, replay, releases, sabotage)
    output = project.cli("run", code=3)
    assert "test_fifo" in output.partition("Held: 5.2.0")[2]
    assert [id for id, status in project.statuses().items() if status == "done"] == [
        "5.0.0",
        "5.1.0",
    ]
    assert '__version__ = "5.1.0"' in project.landed("src/cachetools/__init__.py")
