import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from ..support.processes import PATIENCE_SECONDS

# A shell moves the socket to descriptor 3, which `subprocess` cannot do.
ON_CHANNEL = ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh"]
OPTIONS = {"log_level": "info", "report_files": True}


class Parent:
    """A runner's end of the channel to a real child."""

    def __init__(self, folder, program=("-m", "skillmesh._child")):
        self.folder = folder
        self.messages = []
        self._arrived = threading.Condition()
        self._ids = itertools.count(1)

        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [*ON_CHANNEL, sys.executable, *program]
            self.child = subprocess.Popen(command, stdin=theirs, cwd=folder, start_new_session=True)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self._socket, self._socket.makefile("rb") as lines, suppress(ConnectionError):
            for line in lines:
                with self._arrived:
                    self.messages.append(json.loads(line))
                    self._arrived.notify_all()

    def send(self, **message):
        self._socket.sendall(f"{json.dumps(message)}\n".encode())

    def all(self, **fields):
        return [it for it in self.messages if all(it.get(k) == v for k, v in fields.items())]

    def wait(self, find):
        with self._arrived:
            found = self._arrived.wait_for(find, PATIENCE_SECONDS)
        assert found, self.messages[-10:]
        return found

    def expect(self, **fields):
        return self.wait(lambda: self.all(**fields))[0]

    def _started(self, key=None):
        return self.wait(lambda: self.all(op="ready", key=key) or self.all(op="failed", key=key))[0]

    def open(self, file):
        """Gives the `ready` or the `failed` message."""
        self.send(op="open", file=str(self.folder / file), **OPTIONS)
        return self._started()

    def start(self, file, **fields):
        about = {"name": "only", "config": {}, "exclusive": True, **OPTIONS, **fields}
        self.send(op="start", file=str(self.folder / file), **about)
        return self._started()

    def set_up(self, label, **config):
        self.send(op="setup", label=label, name=label, key=f"{label}@1", config=config)
        return self._started(f"{label}@1")

    def host(self, file):
        """Opens the file, and sets all its skills up."""
        assert self.open(file) == {"op": "ready"}
        for exported in self.all(op="exported"):
            assert self.set_up(exported["skill"]["label"])["op"] == "ready", exported
        return self

    def request(self, skill, inputs=None, **fields):
        """Gives the request's id, which is also its call's."""
        id = f"call-{next(self._ids)}"
        about = {"id": id, "call_id": id, "trace_id": "trace", "version": "1", "timeout_ms": 60_000}
        self.send(**about, skill=skill, input=inputs or {}, **fields)
        return id

    def results(self, id):
        return self.all(id=id, op=None) or self.all(id=id, op="refused")

    def result(self, id):
        return self.wait(lambda: self.results(id))[0]

    def call(self, skill, inputs=None, **fields):
        return self.result(self.request(skill, inputs, **fields))

    def data(self, skill, inputs=None, **fields):
        result = self.call(skill, inputs, **fields)
        assert result.get("ok"), result
        return result["data"]

    def abort(self, id, timed_out=True):
        self.send(op="abort", id=id, timed_out=timed_out)

    def answer(self, question, **answer):
        self.send(op="answer", id=question["id"], answer=answer)

    def lines(self, **fields):
        lines = [{**it["line"], "key": it.get("key")} for it in self.all(op="log")]
        return [it for it in lines if all(it.get(k) == v for k, v in fields.items())]

    def logged(self, **fields):
        return self.wait(lambda: self.lines(**fields))[0]

    def close(self):
        """Closes the channel, and gives the child's exit code."""
        self._socket.shutdown(socket.SHUT_WR)
        return self.child.wait(PATIENCE_SECONDS)

    def kill(self):
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
