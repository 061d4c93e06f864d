"""Runs the `troupe` command as a child, shows what it prints, and turns its exit status into an exception.

A run blocks signals in all its threads, forks supervisors, and copies its own executable to SSH hosts. None of
that is safe in an interpreter, whose other threads may be PyTorch's or a notebook's. In a process of its own, a
run is exactly the command's, and leaves nothing behind for the next.
"""

import codecs
import os
import re
import select
import shutil
import subprocess
import sys
import termios
import tty
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TextIO

from troupe.errors import Error, InputError

PROGRAM = Path(__file__).parent / "bin" / "troupe"

_ERASE_LINE = "\r\x1b[K"
_BAR_WIDTH = 80
_KEPT_CHARACTERS = 1 << 16


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


class _Relay:
    """Copies one output of the child to a Python stream, since only those reach a notebook's cell."""

    def __init__(self, stream: TextIO, as_terminal: bool, closing: ExitStack) -> None:
        self.source, self.child_end = os.openpty() if as_terminal else os.pipe()
        closing.callback(os.close, self.source)
        closing.callback(os.close, self.child_end)
        if as_terminal:
            tty.setraw(self.child_end)
            termios.tcsetwinsize(self.child_end, (1, min(shutil.get_terminal_size().columns, _BAR_WIDTH)))
        self.tail = ""
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def copy(self) -> None:
        text = self._decoder.decode(os.read(self.source, 1 << 16))
        self.tail = (self.tail + text)[-_KEPT_CHARACTERS:]
        if _in_notebook():  # It knows the carriage return, but not the code that erases a line.
            text = text.replace(_ERASE_LINE, "\r" + " " * _BAR_WIDTH + "\r")
        self._stream.write(text)
        self._stream.flush()


def run_command(words: list[str], stdin: IO[bytes] | None = None) -> None:
    with ExitStack() as closing:
        # The command draws its progress bar on a terminal, and prints a line now and then elsewhere.
        messages = _Relay(sys.stderr, sys.stderr.isatty() or _in_notebook(), closing)
        output = _Relay(sys.stdout, False, closing)
        child = subprocess.Popen([str(PROGRAM), *words], stdin=stdin or subprocess.DEVNULL,
                                 stdout=output.child_end, stderr=messages.child_end)
        try:
            _follow(child, [messages, output])
        except BaseException:
            _stop(child, [messages, output])
            raise
    if child.returncode != 0:
        raise (InputError if child.returncode == 2 else Error)(_failure(messages.tail, child.returncode))


def _follow(child: subprocess.Popen[bytes], relays: list[_Relay]) -> None:
    """Goes by the child's exit and not by the end of its outputs, which a program that it started may hold."""
    waiting = select.poll()
    for relay in relays:
        waiting.register(relay.source, select.POLLIN)
    while True:
        has_ended = child.poll() is not None
        ready = dict(waiting.poll(0 if has_ended else 20))
        for relay in relays:
            if relay.source in ready:
                relay.copy()
        if has_ended and not ready:
            return


def _stop(child: subprocess.Popen[bytes], relays: list[_Relay]) -> None:
    """Lets the run store what it has and cancel its pilots, unless Ctrl-C comes again."""
    # Not SIGINT: the terminal may have sent it one already, and a second would end it at once.
    child.terminate()
    try:
        _follow(child, relays)
    except KeyboardInterrupt:
        child.kill()
        raise
    finally:
        child.wait()


def _failure(printed: str, status: int) -> str:
    if status < 0:
        return f"the run was killed by signal {-status}; what it has stored is safe, and `resume` goes on from there"
    text = re.sub(r"(?m)^.*" + re.escape(_ERASE_LINE), "", printed).strip()
    if cause := re.search(r"(?ms)^troupe: (.*)", text) or re.search(r"(?ms)^error: (.*)", text):
        return cause[1]
    return "\n".join(text.splitlines()[-4:])
