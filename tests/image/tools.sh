# Runs as a repo's test_command, and tries what scripts/trim-image cuts close to.
set -eux
cd "$(mktemp -d)"

# Each module of ours, each package that it imports late, and each stripped library.
/opt/dengine/bin/python -I - <<'PYTHON'
import ast, ctypes, importlib, pathlib, sysconfig

for file in pathlib.Path("/opt/dengine/src").rglob("*.py"):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in [node.module] if isinstance(node, ast.ImportFrom) else [it.name for it in node.names]:
                if not name.startswith("_typeshed"):
                    importlib.import_module(name)
for library in pathlib.Path(sysconfig.get_path("platlib")).rglob("*.so"):
    ctypes.CDLL(library)
PYTHON

# Submodules take git's shell scripts, an encoding takes iconv's data, and HTTPS takes its helper.
git config --global user.name Tester
git config --global user.email tester@example.com
git init --quiet inner
echo 'text working-tree-encoding=SHIFT-JIS' >inner/.gitattributes
printf '\202\240' >inner/text
git -C inner add .
git -C inner commit --quiet --message Start
test "$(git -C inner show HEAD:text)" = あ
git init --quiet outer
git -C outer -c protocol.file.allow=always submodule add "$PWD/inner"
echo capabilities | git remote-https origin https://127.0.0.1 | grep -q fetch

# A native addon links to the symbols of the stripped Node.
npm install --no-audit --no-fund --ignore-scripts @ast-grep/napi@0.39
node -e 'require("@ast-grep/napi").parse("TypeScript", "1").root().text()'
test "$(node -p '(1234.5).toLocaleString("de")')" = 1.234,5

bash -c 'perl -e 1 && tar --version && sha256sum --version && openssl version && python3 -c "import ssl"'
test -z "$(find /usr -type f -perm /6000)"
echo "All there." >/probe/tools.log
