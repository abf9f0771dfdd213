import signal
import subprocess
import threading
import time

PATIENCE_SECONDS = 30


def eventually(condition):
    """Waits until the condition gives something true, and returns that."""
    due = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < due, "The condition was never met."
        time.sleep(0.025)
    return result


class Process:
    """A running program, whose stdout and stderr gather in `lines`."""

    def __init__(self, command, **options):
        self.child = subprocess.Popen(
            [str(it) for it in command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.child.stdout as output:
            for line in output:
                self.lines.append(line)

    def wait_for(self, text):
        """The first line that has this text."""

        def line():
            is_printing = self._reader.is_alive()
            found = next((it for it in self.lines if text in it), None)
            assert found or is_printing, f"It ended without {text!r}:\n{''.join(self.lines)}"
            return found

        return eventually(line)

    def stop(self, by=signal.SIGTERM):
        """Returns the exit code."""
        self.child.send_signal(by)
        return self.child.wait(PATIENCE_SECONDS)

    def kill(self):
        self.stop(signal.SIGKILL)
