"""Claude Code, driven headless. Outcomes come from its result event, never from its prose."""

import json
from pathlib import Path

from ..places.process import tail
from ..store.formats import Json
from .base import Answer, Launch, Trouble, json_object

# Any other status in the 400s is about this request, such as a prompt that grew too long.
_TROUBLES: dict[int, Trouble] = {
    401: "login",
    402: "login",
    403: "login",
    404: "could not start",  # No such model.
    408: "service down",
    429: "usage limit",
}
_ERRORS: dict[str, Trouble] = {"authentication_failed": "login", "billing_error": "login"}


def launch(route: Json, schema: Json | None) -> Launch:
    argv = ["claude", "-p", "--output-format", "stream-json", "--verbose"]
    argv += ["--no-session-persistence", *(["--model", route["model"]] if "model" in route else [])]
    if schema:  # It loads none of the project's instructions, hooks or servers.
        argv += ["--safe-mode", "--setting-sources", "user", "--tools", "Read,Grep,Glob"]
        argv += ["--permission-mode", "dontAsk", "--json-schema", json.dumps(schema)]
    else:
        argv += ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
    env = {
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in a mission would inline that file.
        "CLAUDECODE": None,  # Set when the lane's supervisor is Claude Code too.
    }
    return Launch(argv, env)


def answer(stdout: Path, code: int) -> Answer:
    events = [json_object(line) for line in tail(stdout, 2_000_000).split("\n")]
    result = next((event for event in reversed(events) if event.get("type") == "result"), None)
    if result is None:
        return Answer(trouble=None if any(events) or code == 0 else "could not start")
    usage = result.get("usage") or {}
    tokens = {name: value for name, value in usage.items() if name.endswith("put_tokens")}
    trouble = None
    # An API failure has the subtype "success".
    if result.get("is_error") and result.get("terminal_reason", "api_error") == "api_error":
        status = result.get("api_error_status")
        errors = (str(event.get("error")) for event in events if event.get("type") == "assistant")
        trouble = next((_ERRORS[error] for error in errors if error in _ERRORS), None)
        trouble = trouble or _TROUBLES.get(status or 0)
        trouble = trouble or ("service down" if not status or status >= 500 else None)
    structured = result.get("structured_output")
    text = json.dumps(structured) if structured else str(result.get("result") or "")
    return Answer(text, trouble, result.get("total_cost_usd"), tokens)
