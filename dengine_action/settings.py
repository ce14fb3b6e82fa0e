"""One typed object from flags or action inputs, the environment, .dengine.yml and defaults."""

import json
import os
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from dengine_action.plumbing.uids import sandbox_uid
from dengine_action.result import CheckKind, Failure

SETTINGS_FILES = (".dengine.yml", ".dengine.yaml")
ALLOWANCES = ("suppressions", "dependencies")
"""What `allow` takes besides paths."""
_RESERVED_BODY_KEYS = {"messages", "model", "stream", "n", "max_tokens", "max_completion_tokens"}
_Kind = TypeVar("_Kind", bound=BaseModel)


def split_list(value: Any) -> Any:
    """A list as inputs and variables spell it: one item a line, or commas outside {a,b} globs."""
    if not isinstance(value, str):
        return value
    return [item.strip() for item in re.split(r"\n|,(?![^{]*\})", value) if item.strip()]


Strings = Annotated[list[str], BeforeValidator(split_list, json_schema_input_type=list[str] | str)]
CheckKinds = Annotated[
    list[CheckKind], BeforeValidator(split_list, json_schema_input_type=list[CheckKind] | str)
]
# YAML reads the shell commands `true` and `false` as booleans.
Command = Annotated[str, BeforeValidator(lambda it: str(it).lower() if isinstance(it, bool) else it)]


class _Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_and_set(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                nearest = get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)[0]
                raise ValueError(f"unknown key {key!r}; did you mean {nearest!r}?")
        return {key: value for key, value in given.items() if value is not None and value != ""}


class Convention(_Section):
    paths: Strings = Field(["**"], description="The rule is sent when a selected file matches one of these.")
    rule: str = Field(description="One short instruction for the model.")


class Task(_Section):
    request: str = Field("", description="What to do.")
    fix: str = Field("", description="A compiler option, `lint:RULE`, `deprecated` or `errors` to burn down.")
    upgrade: Strings = Field([], description="Packages to upgrade, as globs. `!` leaves one out.")
    files: Strings = Field([], description="Files to show, instead of selecting them.")
    each: Strings = Field([], description="Makes a sweep: one bounded run for each matching file.")
    limit: int = Field(10, ge=1, le=500, description="The most files in one PR, or upgrade PRs open.")

    @property
    def wording(self) -> str:
        return self.request or (f"Burn down {self.fix}" if self.fix else f"Upgrade {', '.join(self.upgrade)}")

    @property
    def goes_by_files(self) -> bool:
        """A sweep or a burn-down, which takes many turns."""
        return bool(self.each or self.fix)

    @model_validator(mode="after")
    def _has_one_job(self) -> "Task":
        if sum(map(bool, (self.request, self.fix, self.upgrade))) != 1:
            raise ValueError("a task takes one of `request`, `fix` and `upgrade`")
        return self


class RepoSettings(_Section):
    """What .dengine.yml may set."""

    mode: Literal["fast", "verify", "shadow"] = Field("fast", description="What follows a green gate.")
    gate: Literal["strict", "no-new-errors"] = Field("strict", description="Which compile errors count.")
    checks: CheckKinds = Field([], description="What the gate runs: `types`, `lint`, `tests`.")
    allow: Strings = Field([], description="Protected paths to open, `suppressions` or `dependencies`.")
    skip_projects: Strings = Field([], description="Projects to leave out of the gate, unless touched.")
    max_repairs: int = Field(1, ge=0, le=10, description="Repair calls in one run.")
    max_tokens: int = Field(24_000, ge=1, description="Input plus output, over all calls of a run.")
    max_output_tokens: int | None = Field(None, ge=1, description="Output of one call, reasoning included.")
    llm_model: str = Field("", description="The model's name.")
    llm_extra_body: dict[str, Any] = Field({}, description="More fields for each model request.")
    llm_timeout: float = Field(300, gt=0, description="Seconds for one attempt at a model call.")
    price_input: float | None = Field(None, ge=0, description="Dollars for a million input tokens.")
    price_cached: float | None = Field(None, ge=0, description="Dollars for a million cached input tokens.")
    price_output: float | None = Field(None, ge=0, description="Dollars for a million output tokens.")
    setup_command: Command = Field("", description="Builds generated types before each compile.")
    check_command: Command = Field("", description="The type check, in place of the one that is found.")
    lint_command: Command = Field("", description="The linter, in place of the one that is found.")
    test_command: Command = Field("", description="The tests, in place of those that are found.")
    command_timeout: float = Field(600, gt=0, description="Seconds for one install, compile or command.")
    conventions: list[Convention] = Field([], description="Short rules for the model.")
    tasks: dict[str, Task] = Field({}, description="Scheduled maintenance, by name.")
    labels: Strings = Field([], description="Labels for each new PR.")
    reviewers: Strings = Field([], description="Users, or org/team names, asked to review each new PR.")
    draft: bool = Field(False, description="Open PRs as drafts.")
    push_to_pr: bool = Field(
        False, description="On a person's PR, push to its branch instead of opening a PR."
    )
    sign_off: bool | None = Field(None, description="Add Signed-off-by. Unset: if the repo asks for it.")
    signed_commits: bool | None = Field(None, description="Have GitHub sign commits. Unset: if a rule asks.")

    @field_validator("llm_extra_body", mode="before")
    @classmethod
    def _body_keeps_the_bounds(cls, body: Any) -> Any:
        body = json.loads(body) if isinstance(body, str) else body
        if isinstance(body, dict) and (reserved := _RESERVED_BODY_KEYS & body.keys()):
            raise ValueError(
                f"{min(reserved)!r} is set by D-Engine; max_output_tokens changes the output cap"
            )
        try:
            json.dumps(body, allow_nan=False)
        except TypeError:
            raise ValueError("it must be plain JSON, so put a date in quotes") from None
        return body

    def runs(self, kind: CheckKind) -> bool:
        """Tests run the model's code, so they are on by themselves only where that has a uid of its own."""
        if kind == "types" or (kind == "tests" and self.test_command):
            return True
        return kind in self.checks if self.checks else kind == "lint" or bool(sandbox_uid())

    def task_named(self, name: str) -> Task:
        if name not in self.tasks:
            raise Failure(
                f"There is no task {name!r} in .dengine.yml. It has: {', '.join(self.tasks) or 'none'}."
            )
        return self.tasks[name]


class Settings(RepoSettings):
    """Adds what the repo under change may never choose, so that it cannot redirect the key."""

    llm_api_key: SecretStr = Field(SecretStr(""), description="The provider's key.")
    llm_base_url: str = Field("https://api.openai.com/v1", description="Any OpenAI-compatible server.")

    @property
    def llm_address(self) -> str:
        """The URL for messages, without a password or key that it may hold."""
        return re.sub(r"[^/]*@|\?.*", "", self.llm_base_url)


# Structured settings have no flat spelling, so only .dengine.yml sets them.
FLAT_SETTINGS = tuple(name for name in Settings.model_fields if name not in ("conventions", "tasks"))


def variable_for(setting: str) -> str:
    return setting.upper() if setting.startswith("llm_") else f"DENGINE_{setting.upper()}"


def load_settings(
    given: Mapping[str, Any], read: Callable[[str], bytes | None], folder: str = ""
) -> Settings:
    """`read` gives a repo file's bytes. The settings file in `folder` wins over the one at the root."""
    from_environment = {name: os.environ.get(variable_for(name), "").strip() for name in FLAT_SETTINGS}
    values = _file_values(read, folder)
    for layer in (from_environment, given):
        values |= {name: value for name, value in layer.items() if value not in (None, "", (), [])}
    return _validated(Settings, values, "Settings")


def _file_values(read: Callable[[str], bytes | None], folder: str) -> dict[str, Any]:
    for path in (f"{place}/{name}".lstrip("/") for place in (folder, "") for name in SETTINGS_FILES):
        if (content := read(path)) is None:
            continue
        from dengine_action.plumbing.yaml_file import parse_yaml

        values = parse_yaml(path, content) or {}
        if not isinstance(values, dict):
            raise Failure(f"{path} must hold `key: value` lines, such as `gate: strict`.")
        for name in sorted(values.keys() & (Settings.model_fields.keys() - RepoSettings.model_fields.keys())):
            raise Failure(f"{path} may not set {name}. Use the action's input or {variable_for(name)}.")
        _validated(RepoSettings, values, path)
        return values
    return {}


def _validated(kind: type[_Kind], values: dict[str, Any], origin: str) -> _Kind:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ")
        if isinstance(first["input"], str | int | float):
            reason += f" (got {first['input']!r})"
        raise Failure(": ".join(filter(None, (origin, place, reason)))) from None
