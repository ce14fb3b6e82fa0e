"""YAML files that people type."""

from typing import Any

import yaml

from dengine_action.result import Failure

MAX_YAML_BYTES = 256_000


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML keeps the last of two equal keys, which would silently drop a gate or a task.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(path: str, content: bytes) -> Any:
    if len(content) > MAX_YAML_BYTES:
        raise Failure(f"{path} is over the limit of {MAX_YAML_BYTES:,} bytes.")
    try:
        # Text copied from a web page has no-break spaces where it shows spaces.
        return yaml.load(content.replace("\N{NO-BREAK SPACE}".encode(), b" "), _Loader)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        line = b"".join(content.splitlines()[number : number + 1]).decode(errors="replace")
        hint = (
            "Indent with spaces, not tabs."
            if line.lstrip(" ").startswith("\t")
            else f"It reads: {line[:100]}"
        )
        raise Failure(f"{path}, line {number + 1}: {error.problem}. {hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise Failure(f"{path}: {str(error).splitlines()[0]}. Save it as plain UTF-8 YAML.") from None
