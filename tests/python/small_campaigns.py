"""Small campaigns, and the command that the package's answers are held against."""
import json
import subprocess

from troupe._command import PROGRAM


def command(*words, status=0, **options):
    done = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def printed_rows(*words):
    return [json.loads(line) for line in command(*words, "--format", "jsonl").stdout.splitlines()]


def simulation(**settings):
    return {"name": "simulated", "kind": "simulate", "workflow": "montage:25", "cloud": "tiered", "samples": 8,
            **settings}


def program(script, **settings):
    """Runs a shell script, whose $1 is the sample's number."""
    return {"name": "program", "kind": "command", "command": ["sh", "-c", script, "sh", "{sample}"], "samples": 4,
            **settings}
