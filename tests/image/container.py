"""Runs the built image as the Actions runner does, with Docker or with buildah."""

import json
import os
import signal
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path


def _output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def running_image(mounts, variables):
    """Yields the engine's process. The network is the host's, for its loopback."""
    if os.environ.get("STAND_IN"):
        # That base holds this machine's certificate authorities, but a base's variables are not kept.
        variables |= dict.fromkeys(
            ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt"
        )
    engine, image, name = os.environ["ENGINE"], os.environ["IMAGE"], f"dengine-{uuid.uuid4().hex}"
    options = [
        "--network",
        "host",
        "--workdir" if engine == "docker" else "--workingdir",
        "/github/workspace",
    ]
    options += [f"--volume={outside}:{inside}" for inside, outside in mounts.items()]
    options += [f"--env={variable}={value}" for variable, value in variables.items()]
    if engine == "docker":
        command, removal = ["run", "--name", name, *options, image], ["rm", "--force", name]
    else:
        _output(engine, "from", "--pull-never", "--name", name, image)
        # `buildah run` does not apply the entry point by itself.
        entry = json.loads(_output(engine, "inspect", name))["OCIv1"]["config"]["Entrypoint"]
        command, removal = ["run", *options, name, "--", *entry], ["rm", name]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen([engine, *command], text=True, **pipes)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()
        _output(engine, *removal)


def cancel(process):
    """Sends the action SIGTERM. Docker passes that on; buildah would turn it into SIGKILL."""
    pid = process.pid
    if os.environ["ENGINE"] == "buildah":
        while not Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"/opt/dengine/"):
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            pid = int("".join(file.read_text() for file in lists))
    os.kill(pid, signal.SIGTERM)
