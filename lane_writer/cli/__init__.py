"""The `lane-writer` command. Libraries are imported only by the commands that need them."""

import argparse
import gc
import io
import sys

from lane_writer import __version__
from lane_writer.engine.errors import LaneError, exit_code
from lane_writer.engine.verbs import VERBS

from .lanes import pass_through


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = exit_code(lambda: _dispatch(sys.argv[1:]))
    gc.freeze()  # Or Python walks every library's objects as it exits.
    return code


def _dispatch(argv: list[str]) -> int:
    if argv and argv[0] in VERBS:
        return pass_through(argv[0], argv[1:])
    args = _parser().parse_args(argv)
    if args.command == "update":
        raise LaneError(
            "`lane-writer update` is not built yet",
            "commit the whole repo, then run `copier update lanes/NAME`",
        )
    gc.disable()  # These commands are short, and collecting would double their start-up.
    if args.command == "demo":
        from .demo import demo

        return demo()
    from . import author

    if args.command == "new":
        return author.new(args.source, args.name)
    if args.command == "check":
        return author.check(args.source, args.json)
    return author.sync(args.lane, args.reason)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lane-writer",
        description="Turn a mission into a lane: a folder in your repo that any coding agent can "
        "work, and that alone decides what is done.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"lane-writer {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    command("demo", "run a small lane with a scripted agent, in a scratch repo")
    new = command("new", "write lanes/NAME from a mission; start and commit nothing")
    new.add_argument("source", metavar="SOURCE", help="a mission.yaml")
    new.add_argument("--name", help="the lane's name, in place of the mission's")
    new.add_argument("--no-agent", action="store_true", help="call no agent; a file needs none")
    check = command("check", "validate a mission, and write nothing")
    check.add_argument("source", metavar="SOURCE", help="a mission.yaml")
    check.add_argument("--json", action="store_true", help="for programs")
    sync = command("sync", "recompile a lane after an edit to its mission.yaml or .files")
    sync.add_argument("lane", nargs="?", metavar="LANE", help="needed if the repo has several")
    sync.add_argument("--reason", metavar="TEXT", help="why the plan changes; kept in PLAN.md")
    update = commands.add_parser("update")
    update.add_argument("lane", nargs="?")
    for verb, summary in VERBS.items():
        command(verb, summary)
    return parser
