"""A reader can follow every link in the manual."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("jobs/**/*.md")]
MARKDOWN = MarkdownIt().enable("table")


def relative_links(page):
    """Each link and image that stays in the repository: the file that it names, and its anchor."""
    for block in MARKDOWN.parse(page.read_text()):
        for token in block.children or ():
            address = token.attrGet("href") or token.attrGet("src")
            if address and ":" not in address:
                path, _, anchor = address.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings: in lower case, without punctuation, with hyphens for spaces."""
    tokens = MARKDOWN.parse(page.read_text())
    headings = [tokens[place + 1].content for place, one in enumerate(tokens) if one.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_a_file_and_a_heading_that_exist():
    links = [(page, *link) for page in PAGES for link in relative_links(page)]
    broken = [
        f"{page.relative_to(ROOT)} -> {target}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert links and broken == []
