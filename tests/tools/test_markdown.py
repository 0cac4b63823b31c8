"""The Markdown files' links lead somewhere, and the make targets that they name exist."""

import functools
import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
MAKEFILES = [ROOT / "Makefile", *ROOT.glob("make/*.mk")]
TARGETS = {
    name for file in MAKEFILES for line in re.findall(r"^\.PHONY:(.*)", file.read_text(), re.M) for name in line.split()
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@functools.cache
def tokens(page):
    """Each block, followed by its inline parts."""
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


@functools.cache
def anchors(page):
    """As GitHub makes them: no punctuation, and a number after a repeated heading."""
    found, seen, listed = set(), Counter(), tokens(page)
    for at, token in enumerate(listed):
        if token.type == "heading_open":
            text = "".join(part.content for part in listed[at + 1].children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def broken_links(page):
    for token in tokens(page):
        link = token.attrGet("href") or token.attrGet("src")
        if link and not (url := urlsplit(link)).scheme:
            target = (page.parent / unquote(url.path)).resolve() if url.path else page
            anchor = unquote(url.fragment)
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                yield link


def targets_named(page):
    code = "\n".join(token.content for token in tokens(page) if token.type in ("code_inline", "fence"))
    commands = re.findall(r"(?:^|[$&;] )make((?: +[a-z][\w-]*)+)", code, re.M)
    return {name for command in commands for name in command.split()}


@each_page
def test_links_resolve(page):
    assert list(broken_links(page)) == []


@each_page
def test_named_targets_exist(page):
    assert targets_named(page) - TARGETS == set()


def test_contributing_names_every_target():
    assert TARGETS - targets_named(ROOT / "CONTRIBUTING.md") == set()


def test_the_checks_notice_faults(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`: c's\n\n[good](#a-b-cs) [bad](page.md#b) ![gone](gone.png) `[code](x)` `make lint nope A=b`\n\n"
        "```sh\nmake other   # to make more\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#b", "gone.png"]
    assert targets_named(page) == {"lint", "nope", "other"}
