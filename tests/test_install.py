"""First contact: the demo, from each way of installing."""

import os
import re
import shutil
import site
import subprocess
import sys

import pytest
from project import ROOT


def assert_demo(project, *command):
    output = project.call(*command, "demo", cwd=project.out)
    assert "The agent is scripted" in output
    assert "top: rejected: tests/test_count.py is protected" in output
    assert "complete: 3 of 3 tasks done" in output
    repo = re.search("The result is in (.*)", output)[1]
    assert "def top" in project.git("-C", repo, "show", "lane/wordcount:wordcount.py")
    return repo


def test_the_demo_leaves_nothing_outside_its_scratch_folder(project):
    assert_demo(project, sys.executable, "-m", "lane_writer")
    assert [path.name for path in (project.scratch / "home").iterdir()] == [".gitconfig"]
    assert list(project.out.iterdir()) == []


@pytest.mark.parametrize("way", ["wheel", pytest.param("git URL", marks=pytest.mark.slow)])
def test_the_demo_runs_when_installed_outside_the_checkout(project, way):
    ignore = shutil.ignore_patterns(".*cache", ".git", ".venv", ".ci", ".hypothesis", "__pycache__")
    shutil.copytree(ROOT, project.root, ignore=ignore, dirs_exist_ok=True)
    project.commit()
    stamp = project.git("log", "-1", "--format=%ct")
    venv = project.scratch / "venv"
    project.call(sys.executable, "-m", "venv", "--without-pip", venv)
    # The libraries are borrowed from this environment. Its editable lane-writer is not: Python
    # reads no .pth file in a folder that was itself added by one.
    (next(venv.glob("lib/*/site-packages")) / "libraries.pth").write_text(site.getsitepackages()[0])

    def pip(*args):
        python = ("--python", venv / "bin/python") if args[0] == "install" else ()
        subprocess.run([sys.executable, "-m", "pip", *python, *args, "-q", "--no-deps"], check=True)

    source = f"git+file://{project.root}"
    if way == "wheel":
        pip("wheel", "-w", project.scratch / "dist", project.root)
        source = next((project.scratch / "dist").glob("*.whl"))
    pip("install", "--ignore-installed", source)
    shutil.rmtree(project.root)
    project.root.mkdir()
    project.env["PATH"] = os.pathsep.join(
        [str(venv / "bin"), project.env["PATH"].partition(":")[2]]
    )
    assert str(venv) in project.call("python", "-c", "import lane_writer; print(lane_writer)")
    repo = assert_demo(project, "lane-writer")
    answers = project.git("-C", repo, "show", "main:lanes/wordcount/.copier-answers.yml")
    assert f".{stamp}\n" in answers
