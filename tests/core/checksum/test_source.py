import json

import numpy as np

import thalweg
from thalweg.checksum import source


def test_the_core_and_libraries_are_not_the_users_code():
    for module in (thalweg, source, json, np):
        assert not source.is_users(module.__file__)


def test_files_beside_the_core_are_the_users_code(tmp_path, monkeypatch):
    monkeypatch.setattr(thalweg, "__path__", [str(tmp_path / "thalweg")])
    source._library_folders.cache_clear()
    try:
        assert not source.is_users(str(tmp_path / "thalweg" / "result.py"))
        assert source.is_users(str(tmp_path / "thalweg_mine" / "model.py"))
        assert source.is_users(__file__)
    finally:
        source._library_folders.cache_clear()
