import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from .processes import Process

REPOSITORY = Path(__file__).parents[3]
CLI = ["node", REPOSITORY / "dist/cli/main.js"]


@functools.cache
def nats_server_binary():
    find = "import('./dist/local-server/index.js').then((it) => it.natsServerBinary())"
    script = f"{find}.then(console.log)"
    return subprocess.check_output(["node", "-e", script], cwd=REPOSITORY, text=True).strip()


class Stage:
    """A real nats-server, on which a test starts and stops each part. All of them end with it."""

    def __init__(self, folder, config=""):
        self.folder = folder
        self._processes = []
        # Skills that Node hosts then run on the interpreter of these tests.
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path, "SKILLMESH_EMBEDDING_MODEL": "none"}

        (folder / "nats.conf").write_text(f"max_payload: 8MB\n{config}")
        self.port = -1
        self.start_nats()

    def start_nats(self):
        """After `nats.stop()`, it starts again on the same port and with the same data."""
        flags = ["-c", "nats.conf", "-js", "-sd", "nats", "-a", "127.0.0.1", "-p", self.port]
        self.nats = self.start([nats_server_binary(), *flags])
        self.port = int(re.search(r":(\d+)$", self.nats.wait_for("client connections on"))[1])
        self.nats.wait_for("Server is ready")
        self.server = self.env["NATS_URL"] = f"nats://127.0.0.1:{self.port}"

    def start(self, command, env=None):
        process = Process(command, cwd=self.folder, env={**self.env, **(env or {})})
        self._processes.append(process)
        return process

    def write(self, files):
        """Puts the files, given as `{name: text}`, in a new folder."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return folder

    def router(self, *arguments, env=None):
        router = self.start([*CLI, "router", *arguments], env)
        router.wait_for("router_started")
        return router

    def node_runner(self, *arguments, env=None):
        runner = self.start([*CLI, "runner", *arguments], env)
        runner.wait_for("runner_started")
        return runner

    def cli(self, *arguments):
        """Runs a `skillmesh` command with --json, and gives what it printed."""
        command = [str(it) for it in (*CLI, *arguments, "--json")]
        ended = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        assert ended.stdout, ended.stderr.decode()
        return json.loads(ended.stdout)

    def close(self):
        for process in reversed(self._processes):
            process.kill()
