"""The engine's command line, which `lane-writer` offers too."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

VERBS = {
    "run": "work the lane until it is complete or needs a person",
    "tick": "work one task",
    "gate": "exit 0 if the lane is complete, 3 if it needs a person, 4 if work remains",
    "status": "show each task",
    "audit": "re-derive every receipt from git and the checks; exit 1 if one does not hold",
    "retry": "give a held task a new allowance of attempts",
    "waive": "overrule a review's veto of a task, with a reason",
    "stop": "end the run, keeping its work",
}


def add_verbs(add_parser: Callable[..., ArgumentParser]) -> dict[str, ArgumentParser]:
    verbs = {
        verb: add_parser(verb, help=summary, description=summary, allow_abbrev=False)
        for verb, summary in VERBS.items()
    }
    run = verbs["run"]
    run.add_argument("--ticks", type=_positive, metavar="N", help="stop after N ticks")
    run.add_argument("--jobs", type=_positive, default=1, metavar="N", help="only 1 so far")
    for verb in ("run", "tick"):
        verbs[verb].add_argument("--base", metavar="BRANCH", help="record another base branch")
    verbs["status"].add_argument("--json", action="store_true", help="for programs")
    verbs["retry"].add_argument("tasks", nargs="+", metavar="TASK")
    verbs["waive"].add_argument("task", metavar="TASK")
    verbs["waive"].add_argument("--reason", required=True, metavar="TEXT", help="for the receipt")
    return verbs


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
