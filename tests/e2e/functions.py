"""Writes campaigns of small Python functions."""
import sys

PYTHON = f'python = "{sys.executable}"\n'


def function_campaign(troupe, source, settings="", head=""):
    """Writes c.toml, whose one experiment calls `f` in model.py."""
    troupe.write("model.py", source)
    troupe.write("c.toml", f'{head}\n[[experiment]]\nname = "e"\nkind = "python"\nfunction = "model.py:f"\n'
                           f"{PYTHON}{settings}\n")


def run(troupe, out="run", slots=1, status=0, **options):
    return troupe("run", "c.toml", "--out", out, "--slots", slots, status=status, **options).stderr
