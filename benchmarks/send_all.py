"""`dengine`, but sending every optional instruction and every convention: a baseline for compare.py."""

from unittest.mock import patch

from dengine_action.cli.main import main

if __name__ == "__main__":
    with (
        patch(
            "dengine_action.run.asking.usable_directives", return_value={"NEED", "RENAME", "MOVE", "TITLE"}
        ),
        patch("dengine_action.context.conventions.matching_rules", lambda all_, _: [it.rule for it in all_]),
    ):
        main()
