import subprocess
import sys

PROGRAM = """
import sys
from dengine_action.cli.deferring import defer_unused_packages

defer_unused_packages()
import dengine_action.github.forge, dengine_action.model.client

unused = {"openai.types.batch", "openai.types.responses.response", "jwt.algorithms"}
print(sorted(unused & sys.modules.keys()))

import jwt
from openai.types import Batch
from openai.types.responses import Response

print(Batch.__name__, Response.__name__, jwt.PyJWT.__name__, unused <= sys.modules.keys())
"""


def test_unused_packages_load_only_when_a_name_in_them_is_asked_for():
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)

    assert printed.splitlines() == ["[]", "Batch Response PyJWT True"]
