"""The Python blocks of each page run, in order, as one program."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8")))
}


def test_the_readme_has_an_example():
    assert "ltbulk.decrypt(" in PAGES["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in PAGES[page], "a page's examples should check their own results"
    exec(compile(PAGES[page], page, "exec"), {})
