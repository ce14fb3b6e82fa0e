"""Prompts out to a folder and replies back in, for a model that has no API.

    python -m benchmarks.exchange FOLDER NAME -- dengine run "Any request" --repo DIR --yes

The run stops at the first NAME.CALL.prompt.txt that has no NAME.CALL.reply.txt. Write it, and run again.
"""

import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click

from benchmarks.meter import Json, Meter, Model, NoAnswer, completion, prompt_of
from dengine_action.model.recorded import Incoming, serving
from tests.support.repos import API_KEY, clean_environment


def _namer(folder: Path, name: str, part: str) -> Callable[[Incoming], Path]:
    """One file for each call of a run: select, propose, repair, repair2 and so on."""
    seen: Counter[str] = Counter()

    def file_for(request: Incoming) -> Path:
        seen[request.kind] += 1
        number = seen[request.kind] if seen[request.kind] > 1 else ""
        return folder / f"{name}.{request.kind}{number}.{part}.txt"

    return file_for


def saving_prompts(model: Model, folder: Path, name: str) -> Model:
    file_for = _namer(folder, name, "prompt")
    folder.mkdir(parents=True, exist_ok=True)

    def answer(request: Incoming) -> Json:
        file, prompt = file_for(request), prompt_of(request).encode()
        if file.exists() and file.read_bytes() != prompt:
            print(f"{file} has changed, so a reply to it may be stale.", file=sys.stderr)
        file.write_bytes(prompt)
        return model(request)

    return answer


def replies_from(folder: Path, name: str) -> Model:
    file_for = _namer(folder, name, "reply")

    def answer(request: Incoming) -> Json:
        file = file_for(request)
        if not file.exists():
            raise NoAnswer(400, {"error": {"message": f"waiting for {file.name}"}})
        return completion(file.read_text(encoding="utf-8"))

    return answer


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
def main(folder: Path, name: str, command: tuple[str, ...]) -> None:
    with serving(Meter(saving_prompts(replies_from(folder, name), folder, name))) as url:
        env = clean_environment(LLM_BASE_URL=url, LLM_API_KEY=API_KEY, LLM_MODEL="replies")
        sys.exit(subprocess.run(command, env=env).returncode)


if __name__ == "__main__":
    main()
