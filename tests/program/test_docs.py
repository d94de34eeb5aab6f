"""The manual's links lead somewhere, and its first pages work as they are printed."""

import os
import re
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
PAGES += sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if "://" not in link:
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_the_tutorial_gives_what_it_shows(tmp_path):
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    options = dict(cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE, check=True)
    intervals = re.compile(r"([\d.]+) \[([\d.]+), ([\d.]+)\]")
    for language, code in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if language == "toml":
            (tmp_path / "trial.toml").write_text(code)
        elif language == "sh":
            output = subprocess.run(["bash", "-ec", code], **options).stdout
        elif language == "python":
            assert 0.85 < float(subprocess.run([sys.executable, "-c", code], **options).stdout) < 1
        else:
            for shown, found in zip(*map(intervals.findall, (code, output)), strict=True):
                assert float(shown[1]) <= float(found[2]) and float(found[1]) <= float(shown[2])
    assert (tmp_path / "figures" / "power-vs-machines.svg").exists()
