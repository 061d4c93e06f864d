"""These tests import the package, which tools/check-python installs first. Each runs in an empty folder."""
import pytest


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
