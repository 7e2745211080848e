"""Reads the manual's Markdown into prose and blocks. README.md here describes the conventions."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]

# C++ under any other label, or under none, would go untested.
LABELS = {"cpp", "cpp global", "text", "diff", "cmake", "sh", "gdb", "python", "diagram"}


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass(frozen=True)
class Block:
    label: str
    lines: list[Line]


@dataclass(frozen=True)
class Page:
    path: Path
    prose: list[Line]
    blocks: list[Block]

    @property
    def name(self) -> str:
        return self.path.relative_to(ROOT).as_posix()


def fail(path: Path, number: int, message: str) -> NoReturn:
    sys.exit(f"{path}:{number}: error: {message}")


def read_page(path: Path) -> Page:
    page = Page(path.resolve(), [], [])
    texts = path.read_text(encoding="utf-8").splitlines()
    lines = (Line(number, text) for number, text in enumerate(texts, 1))
    for line in lines:
        opening = re.fullmatch(r"\s*(```|~~~|<!--(?= cpp))\s*(.*)", line.text)
        if not opening:
            page.prose.append(line)
            continue
        fence, label = opening.groups()
        if label not in LABELS:
            fail(path, line.number, f"label this block with one of: {', '.join(sorted(LABELS))}")
        block = Block(label, [])
        for inner in lines:
            if inner.text.strip() == ("-->" if fence == "<!--" else fence):
                break
            block.lines.append(inner)
        else:
            fail(path, line.number, "this block never ends")
        page.blocks.append(block)
    return page


def all_pages() -> list[Page]:
    return [read_page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]
