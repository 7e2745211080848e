#!/usr/bin/env python3
"""Checks that what the manual points to exists: links, anchors, and the context of its diffs."""

import re
import sys
from collections.abc import Iterator

from pages import ROOT, Page, all_pages, read_page


def anchors_of(page: Page) -> set[str]:
    """The names that GitHub gives its headings."""
    headings = (re.fullmatch(r"#+ (.*)", line.text) for line in page.prose)
    return {re.sub(r"[^\w -]", "", each[1].lower()).replace(" ", "-") for each in headings if each}


def links_of(page: Page) -> Iterator[tuple[int, str]]:
    for line in page.prose:
        for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", line.text)):
            if "://" not in link:
                yield line.number, link


def broken_links(page: Page) -> Iterator[str]:
    for number, link in links_of(page):
        file, _, anchor = link.partition("#")
        target = (page.path.parent / file).resolve() if file else page.path
        if not target.exists() or not target.is_relative_to(ROOT):
            yield f"{page.name}:{number}: the project has no {file}"
        elif anchor and anchor not in anchors_of(read_page(target)):
            yield f"{page.name}:{number}: {target.name} has no heading for #{anchor}"


def stale_diffs(page: Page) -> Iterator[str]:
    for block in page.blocks:
        if block.label != "diff":
            continue
        file = ROOT / block.lines[0].text.removeprefix("+++ ")
        text = " ".join(file.read_text(encoding="utf-8").split()) if file.is_file() else ""
        for line in block.lines[1:]:
            if not line.text.startswith("+") and " ".join(line.text[1:].split()) not in text:
                yield f"{page.name}:{line.number}: {file} has no such line"


def unlisted_pages(readme: Page, pages: list[Page]) -> Iterator[str]:
    listed = {link for _, link in links_of(readme)}
    for page in pages:
        if page.name not in listed:
            yield f"{readme.name}: the table of pages lacks {page.name}"


def main() -> int:
    readme, *pages = all_pages()
    problems = list(unlisted_pages(readme, pages))
    for page in [readme, *pages]:
        problems += [*broken_links(page), *stale_diffs(page)]
    print("\n".join(problems) or f"{len(pages) + 1} pages have no broken reference")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
