"""The API page covers every public name, and its examples run."""

import doctest
from pathlib import Path

import fbal
from fbal.methods import names

PAGE = Path(__file__).parents[1] / "book" / "api.md"


def test_the_examples_give_what_they_show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert result.attempted > 10
    assert not result.failed


def test_every_public_name_has_an_example_and_every_strategy_a_line():
    text = PAGE.read_text(encoding="utf-8")
    examples = "".join(example.source for example in doctest.DocTestParser().get_examples(text))
    assert [name for name in fbal.__all__ if f"fbal.{name}(" not in examples] == []
    assert [name for name in names() if f"`{name}`" not in text] == []
