"""Time the engine beside ralphy, and time each command. Prints Markdown; see docs/benchmarks.md."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from workload import Workload

DRIVER = Path(__file__).resolve().parents[2] / "shared/peers/drive.py"
SIZES = {"20 tasks": (20, 0), "200 tasks": (200, 0), "20 tasks, 20,000 files": (20, 20_000)}

Table = dict[str, dict[str, list[float]]]  # Row, column: seconds in each round.


def lane(tasks: int, files: int, sandbox: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        work = Workload(Path(scratch), tasks, files, sandbox)
        work.writer("new", work.mission)
        work.commit()
        return work.harness("run") / tasks


def ralphy(peers: Path, tasks: int, files: int, parallel: int) -> float:
    options = [f"--tasks={tasks}", f"--files={files}", f"--parallel={parallel}"]
    command = [sys.executable, str(DRIVER), "ralphy", f"--prefix={peers}", *options]
    row = json.loads(subprocess.check_output(command))
    if row["really_done"] != tasks:
        sys.exit(f"ralphy did not finish the workload: {row}")
    return float(row["wall_s"]) / tasks


def commands(tasks: int, run: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        work = Workload(Path(scratch), tasks)
        times = {"bare Python": work.timed(sys.executable, "-c", "pass")}
        times["lane-writer check"] = work.writer("check", work.mission)
        times["lane-writer new"] = work.writer("new", work.mission)
        work.commit()
        times["lane-writer sync"] = work.writer("sync")
        work.harness("run" if run else "status")
        times["harness status --json"] = work.harness("status", "--json")
        times["lane-writer status --json"] = work.writer("status", "--json")
        if run:
            times["harness gate"] = work.harness("gate")
            times["harness audit"] = work.harness("audit")
        return times


def show(heading: str, table: Table) -> None:
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    print(f"\n| {heading} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, row in table.items():
        cells = ([1000 * seconds for seconds in row.get(column, [])] for column in columns)
        texts = (
            f"{statistics.median(c):.0f} ({min(c):.0f}-{max(c):.0f})" if c else "" for c in cells
        )
        print(f"| {name} | {' | '.join(texts)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that the peers are installed in")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    peers = args.peers if DRIVER.exists() else None
    if not peers:
        print(f"ralphy is left out: that needs --peers, and the driver {DRIVER}")

    per_task: Table = defaultdict(lambda: defaultdict(list))
    per_command: Table = defaultdict(lambda: defaultdict(list))
    for _ in range(args.rounds):  # Interleaved, so that drift in the machine falls on all alike.
        for size, (tasks, files) in SIZES.items():
            for sandbox in ("required", "none"):
                row = f"lane-writer, 1 job, `sandbox: {sandbox}`"
                per_task[row][size].append(lane(tasks, files, sandbox))
            if peers:
                per_task["ralphy, `--parallel 4`"][size].append(ralphy(peers, tasks, files, 4))
                per_task["ralphy, in the checkout"][size].append(ralphy(peers, tasks, files, 0))
        for tasks in (20, 200, 1000, 10_000):
            for name, seconds in commands(tasks, run=tasks <= 200).items():
                per_command[name][f"{tasks:,} tasks"].append(seconds)
    show("ms per task: median (range)", per_task)
    show("ms per command: median (range)", per_command)


if __name__ == "__main__":
    main()
