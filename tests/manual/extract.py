#!/usr/bin/env python3
"""Writes the C++ of some pages of the manual as one source, with what each page should print."""

import argparse
import json
import re
from pathlib import Path

from pages import ROOT, Line, Page, fail, read_page

# Its first block has the includes and aliases that a page without a `main` assumes.
PRELUDE = ROOT / "docs/tensors.md"
MAIN = "int main() {"


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class Program:
    """A page's blocks, sorted by where they go in the source."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.includes: list[Line] = []
        self.declarations: list[Line] = []
        self.statements: list[Line] = []
        self.output: list[Line] = []
        self.has_main = False
        for block in page.blocks:
            if block.label == "text":
                # A graph names its source lines only in a program with debug information.
                self.output += [
                    Line(line.number, re.sub(r" at \w+\.cpp:\d+$", "", line.text))
                    for line in block.lines
                ]
            elif block.label.startswith("cpp"):
                self.add_code(block.lines, is_global=block.label == "cpp global")

    def add_code(self, lines: list[Line], is_global: bool) -> None:
        self.includes += [line for line in lines if line.text.startswith("#include")]
        lines = [line for line in lines if not line.text.startswith("#include")]
        for line in lines:
            if shown := re.search(r"std::cout.*;\s+// (.*)", line.text):
                self.output.append(Line(line.number, shown[1]))
        texts = [line.text for line in lines]
        if MAIN in texts:
            if texts[-1] != "}":
                fail(self.page.path, lines[-1].number, "main must end its block")
            self.has_main = True
            self.declarations += lines[: texts.index(MAIN)]
            self.statements += lines[texts.index(MAIN) + 1 : -1]
        elif is_global:
            self.declarations += lines
        else:
            self.statements += lines

    def located(self, lines: list[Line]) -> str:
        """The lines, so that the compiler's messages point into the page."""
        text, previous = "", -1
        for line in lines:
            if line.number != previous + 1:
                text += f"#line {line.number} {quoted(str(self.page.path))}\n"
            text, previous = text + line.text + "\n", line.number
        return text

    def definition(self) -> str:
        shown = "".join(f"  {{{line.number}, {quoted(line.text)}}},\n" for line in self.output)
        return (
            f"{self.located(self.declarations)}"
            f"static void run_page() {{\n{self.located(self.statements)}}}\n"
            f"static const lamina::test::Page page({quoted(self.page.name)}, run_page, {{\n"
            f"{shown}}});\n"
        )


def source_of(programs: list[Program]) -> str:
    text = '#include "manual/page.h"\n'
    text += "".join(program.located(program.includes) for program in programs)
    if not any(program.has_main for program in programs):
        text += "".join(line.text + "\n" for line in read_page(PRELUDE).blocks[0].lines)
    if len(programs) == 1:
        return text + programs[0].definition()
    for number, program in enumerate(programs):
        if program.has_main:
            fail(program.page.path, 1, "a page with a main needs its own unit in CMakeLists.txt")
        text += f"namespace page_{number} {{\n{program.definition()}}}\n"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="the file to write")
    parser.add_argument("pages", type=Path, nargs="+")
    args = parser.parse_args()
    programs = [Program(read_page(path)) for path in args.pages]
    programs = [each for each in programs if each.statements or each.declarations or each.output]
    args.source.write_text(source_of(programs), encoding="utf-8")


if __name__ == "__main__":
    main()
