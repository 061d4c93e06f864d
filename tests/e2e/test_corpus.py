"""The C++ tests that need the corpus. They run from here so that they show as skipped without it."""
import subprocess

import pytest

from harness import BINARY, ROOT

LAYERS = sorted({source.relative_to(ROOT / "tests").parts[0] for source in (ROOT / "tests").rglob("*_test.cpp")
                 if "[.corpus]" in source.read_text()})


@pytest.mark.parametrize("layer", LAYERS)
def test_cpp_tests_of_the_corpus(corpus, layer):
    program = BINARY.parent / f"{layer}_tests"
    if not program.exists():
        pytest.skip(f"{program} is not built")
    done = subprocess.run([program, "[corpus]"], capture_output=True, text=True)
    assert done.returncode == 0 and "All tests passed" in done.stdout, done.stdout + done.stderr
