"""Every relative link leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from seatrial_lab.lab import CHECKOUT
from tests.support.docs import PAGES, inline, parse, title, tokens_of


def anchors(tokens):
    """By GitHub's rules, which number the headings that repeat."""
    seen = Counter()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            text = "".join(each.content for each in following.children)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(tokens):
    for each in [*tokens, *inline(tokens)]:
        if each.type.startswith("html"):
            yield from re.findall(r'(?:href|src)="([^"]+)"', each.content)
        elif target := each.attrGet("href") or each.attrGet("src"):
            yield target


def broken_links(page):
    for link in links(tokens_of(page)):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        has_headings = url.fragment and target.suffix == ".md"
        if not target.exists() or (has_headings and url.fragment not in anchors(tokens_of(target))):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_its_links_resolve(page):
    assert list(broken_links(page)) == []


def test_every_page_of_the_manual_is_linked_from_another():
    linked = {
        (page.parent / urlsplit(link).path).resolve()
        for page in PAGES
        for link in links(tokens_of(page))
    }
    manual = [page for page in PAGES if title(page).startswith("docs/")]
    assert [title(page) for page in manual if page not in linked] == []


def test_pages_that_the_source_and_the_chart_name_exist():
    named = {
        mention
        for folder in ("benchmarks", "deploy", "examples", "hack", "lab", "operator")
        for file in (CHECKOUT / folder).rglob("*")
        if file.suffix in (".py", ".yaml", ".json", ".txt", ".tpl")
        for mention in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text())
    }
    existing = {title(page) for page in PAGES} | {
        f"{title(page)}#{anchor}" for page in PAGES for anchor in anchors(tokens_of(page))
    }
    assert named
    assert named - existing == set()


def test_headings_become_githubs_anchors():
    text = "# `seatrial plan`\n## Ready, or not?\n```sh\n# a comment\n```\n## Limits\n## Limits"
    assert list(anchors(parse(text))) == ["seatrial-plan", "ready-or-not", "limits", "limits-1"]


def test_a_missing_file_picture_or_heading_is_noticed(tmp_path):
    (tmp_path / "other.md").write_text("# There")
    (page := tmp_path / "page.md").write_text(
        "# Here\n[a](#here) [b](other.md#there) [c](https://example.com/x.md)\n\n"
        "| [d](gone.md) | ![e](gone.png) |\n| - | - |\n| [f](other.md#here) | [g](#there) |\n\n"
        '<img src="gone.svg">'
    )
    expected = {"gone.md", "gone.png", "gone.svg", "other.md#here", "#there"}
    assert set(broken_links(page)) == expected
