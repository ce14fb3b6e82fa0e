from dengine_action.cli.commands import open_repo
from dengine_action.source.layout import Layout
from dengine_action.typescript.refactoring.moving import notes_on_move
from tests.support.repos import LIMIT, make_repo


def test_the_prose_that_names_a_moved_file_is_listed(tmp_path):
    files = {
        "src/limit.ts": LIMIT,
        "src/b.ts": "// See src/limit.ts.\n",
        "src/c.ts": "import './limit.js';\n",
        "README.md": "Edit [the limit](./src/limit.ts).\n",
        "docs/other.md": "There is a limit.\n",
    }
    layout = Layout(open_repo(make_repo(tmp_path, files), {})[0])

    assert notes_on_move(layout, "src/limit.ts") == [
        "Prose or comments still name src/limit.ts: README.md, src/b.ts."
    ]
    assert notes_on_move(layout, "src/c.ts") == []
