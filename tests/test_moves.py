from dengine_action.cli.commands import open_repo
from dengine_action.result import Refusal
from dengine_action.source.layout import Layout
from dengine_action.typescript.refactoring.moving import notes_on_move
from dengine_action.typescript.refactoring.patterns import check_patterns_still_match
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


LOST = [
    "import.meta.glob(['./parts/*.ts', '!./parts/x.ts'])",
    "import.meta.glob('/src/parts/**/*')",
    "entities: [__dirname + '/parts/*{.ts,.js}']",
    "load(`${__dirname}/parts/*.{ts,js}`)",
    "glob('src/parts/*.ts')",
    "import(`./parts/${name}.js`)",
    "import(`./parts/${name}`)",
    "require('./parts/' + name + '.js')",
]
KEPT = [
    "import.meta.glob('./**/*.ts')",
    "import.meta.glob('./parts/*.svg')",
    "import(`./parts/${name}.json`)",
    "require('./parts/' + name + '.css')",
    "import(`./other/${name}.js`)",
    "fetch(`/src/parts/${name}`)",
    "// import.meta.glob('./parts/*.ts')",
]


def test_a_move_is_refused_where_code_would_lose_the_file_by_a_pattern(tmp_path):
    files = {"src/parts/en.ts": LIMIT, "lint.config.js": "export default ['src/parts/*.ts'];\n"}
    base = open_repo(make_repo(tmp_path, files), {})[0]

    def is_refused(code, new="src/lib/en.ts"):
        try:
            check_patterns_still_match("src/parts/en.ts", new, Layout(base.changed({"src/main.js": code})))
        except Refusal:
            return True
        return False

    assert list(filter(is_refused, LOST + KEPT)) == LOST
    assert is_refused("import(`./parts/${name}.js`)", "src/parts/english.ts")
    assert not is_refused("import.meta.glob('./parts/*.ts')", "src/parts/english.ts")
