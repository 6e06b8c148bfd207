"""A program, its descendants and its folder go with the process that ran it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs sh and signals")

# A child, an orphan, and a child in a session of its own. Each gives up by itself in the end.
SCRIPT = f"""
sleep 60 & child=$!
orphan=$(sleep 60 >/dev/null & echo $!)
"{sys.executable}" -S -c 'import os, time; os.setsid(); time.sleep(60)' & apart=$!
echo $1 $$ $child $orphan $apart > $2/$$.tmp; mv $2/$$.tmp $2/$$.started
wait
"""


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "sim.sh").write_text(SCRIPT)
    launched = []

    def launch(workers=None):
        (notes := tmp_path / str(len(launched))).mkdir()
        command = f"sh {tmp_path}/sim.sh {{dir}} {notes} {{x}}"
        arguments = ["-c", f"import thalweg; thalweg.Program({command!r}, ['x'])(x=1)"]
        if workers:
            arguments = ["-m", "thalweg", "minimize", "--command", command, "--var", "x=0:1"]
            arguments += ["--workers", str(workers), "-a", "random"]
        environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
        (tmp_path / "scratch").mkdir(exist_ok=True)
        launched.append(subprocess.Popen([sys.executable, *arguments], env=environment))
        until(lambda: any(notes.glob("*.started")))
        folder, *pids = next(notes.glob("*.started")).read_text().split()
        return launched[-1], Path(folder), pids

    yield launch
    for process in launched:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("name", "workers"), [("SIGHUP", 1), ("SIGKILL", 2)])
def test_the_command_leaves_nothing_behind(launch, tmp_path, name, workers):
    hangup = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # Under nohup it would be ignored.
    process, _, pids = launch(workers)
    signal.signal(signal.SIGHUP, hangup)
    process.send_signal(getattr(signal, name))
    until(lambda: not any(map(is_alive, pids)) and not any((tmp_path / "scratch").iterdir()))


def test_a_killed_script_takes_its_own_program_and_no_other(launch):
    (killed, folder, pids), (_, other_folder, other_pids) = launch(), launch()
    killed.kill()
    until(lambda: not any(map(is_alive, pids)) and not folder.exists())
    assert other_folder.exists()
    assert all(map(is_alive, other_pids))
