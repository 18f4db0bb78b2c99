"""The schema of mission.yaml. docs/mission.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from .problems import Invalid
from .values import (
    Argv,
    CheckedPath,
    Environment,
    Id,
    Ids,
    Many,
    Patterns,
    RepoPath,
    TestTarget,
    Text,
)

CHECK_KINDS = ("test", "run", "exists", "contains", "lacks")


def not_built(what: str, instead: str, *built: object) -> AfterValidator:
    """Refuse an option of the format that would otherwise be accepted and ignored."""

    def refuse(value: object) -> object:
        if value not in built:
            raise Invalid(f"{what.format(value)} is not built yet", instead)
        return value

    return AfterValidator(refuse)


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_left_out(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = cls.model_fields
        return {key: value for key, value in data.items() if value is not None or key not in known}


class TextInFile(Part):
    file: CheckedPath
    text: Annotated[str, Field(min_length=1)]


class Check(Part):
    test: Annotated[Many[TestTarget], Field(min_length=1)] | None = None
    run: Text | None = None
    exists: CheckedPath | None = None
    contains: TextInFile | None = None
    lacks: TextInFile | None = None
    inputs: Annotated[Patterns, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in CHECK_KINDS if getattr(self, kind)]
        if not kinds:
            raise Invalid("this check has no kind", f"give it one of: {', '.join(CHECK_KINDS)}")
        if len(kinds) > 1:
            raise Invalid(f"this check is both {' and '.join(kinds)}", "start each with `- `")
        return self


class Task(Part):
    id: Id
    title: Text
    detail: str = ""
    kind: Literal["feature", "refactor", "bootstrap", "manual"] = "feature"
    needs: Ids = []
    read: Many[RepoPath] = []
    scope: Patterns | None = None
    revises: Patterns = []
    supersedes: Ids = []
    rubric: Many[Text] = []
    given: Text | None = None
    hidden: Annotated[Text, not_built("`hidden`", "use `given`")] | None = None
    checks: Many[Check] = []


class Agent(Part):
    use: (
        Annotated[
            Literal["claude", "codex", "gemini", "opencode"],
            not_built("`use: {}`", "use claude, or start that CLI with `command`", "claude"),
        ]
        | None
    ) = None
    model: Text | None = None
    command: Annotated[Argv, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.use) == bool(self.command):
            example = "write {use: claude} or {command: [./agent.sh]}"
            raise Invalid("an agent needs either `use` or `command`", example)
        if self.model and self.command:
            raise Invalid("`model` does nothing for a `command`", "pass it as an argument")
        return self


Role = Annotated[Agent, not_built("this role", "remove it: only the implementer is called")]


class Agents(Part):
    implementer: Agent = Field(default_factory=lambda: Agent(use="claude"))
    reviewer: Role | None = None
    planner: Role | None = None
    guard: Role | None = None


class Commands(Part):
    test: Text | None = None


Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600)]


class Limits(Part):
    jobs: Annotated[int, Field(ge=1), not_built("`jobs: {}`", "leave it at 1", 1)] = 1
    repairs: Annotated[int, Field(ge=0)] = 1
    failures: Annotated[int, Field(ge=1)] = 2
    breaker: Annotated[int, Field(ge=1)] = 3
    agent_seconds: Seconds = 1800
    check_seconds: Seconds = 600


class Mission(Part):
    name: Id
    mission: Text
    non_goals: Many[Text] = []
    context: str = ""
    setup: Text | None = None
    env: Environment = {}
    commands: Commands = Field(default_factory=Commands)
    regression: Many[Check] = []
    accept: Many[Check] = []
    protect: Patterns = []
    sandbox: Annotated[
        Literal["auto", "required", "none"],
        not_built("`sandbox: {}`", "leave it out", "auto", "none"),
    ] = "auto"
    agents: Agents = Field(default_factory=Agents)
    limits: Limits = Field(default_factory=Limits)
    tasks: Annotated[list[Task], Field(min_length=1)]
