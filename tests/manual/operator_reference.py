#!/usr/bin/env python3
"""Writes docs/operators.md from the declarations and comments of the operators' headers."""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pages import ROOT, fail

REFERENCE = ROOT / "docs/operators.md"
COMMAND = "python3 tests/manual/operator_reference.py"

# The sections, by their headers' names. Any other header under operators/ follows them.
TITLES = {
    "factories": "Making tensors",
    "random": "Random numbers",
    "elementwise": "Elementwise",
    "reduce": "Reductions and sorting",
    "shape": "Shapes",
    "index": "Gathers and scatters",
    "product": "Products",
    "linalg": "Linear algebra",
    "special": "Special functions",
    "fft": "Fourier transforms",
    "nn": "Neural networks",
}

INTRODUCTION = f"""\
# Operators

<!-- Generated from the headers. Edit their comments, then run: {COMMAND} -->

Names are relative to `lamina`. To keep the signatures short, `const`, `&` and `std::` are left out,
and so is a return type of `Tensor`. A C++ number can stand for a `Tensor`, an integer for a `Dim`,
a list in braces for a `Shape`, and an integer, a list or `none` for `Dims`. Give a struct of
options by name: `diff(x, {{.n = 2}})`. [Tensors](tensors.md) covers indexing and the members of
`Tensor`.
"""


@dataclass
class Row:
    signatures: list[str]
    comment: str


def headers() -> list[Path]:
    every = sorted(ROOT.glob("*/include/lamina/**/*.h"))
    found = {path.stem: path for path in every if path.stem in TITLES}
    found |= {path.stem: path for path in every if path.parent.name == "operators"}
    return [found.pop(name) for name in TITLES if name in found] + list(found.values())


def prose_of(comment: list[str]) -> str:
    """A comment's lines as paragraphs, without Doxygen's commands."""
    lines = [re.sub(r"^//[/<]* ?", "", line.strip()) for line in comment]
    lines = [re.sub(r"^[@\\]name (.*[^.])\.?$", r"\1.", line) for line in lines]
    text = re.sub(r"[@\\](file.*|brief |[{}])", "", "\n".join(lines))
    paragraphs = (" ".join(each.split()) for each in text.split("\n\n"))
    return "\n\n".join(filter(None, paragraphs))


def code_of(line: str) -> str:
    return line.partition("//")[0].strip()


def shortened(code: str) -> str:
    code = re.sub(r"\[\[.*?\]\] |\b(const|inline) |std::|detail::|(?<=[\w>])&(?= )", "", code)
    return " ".join(code.split()).replace("( ", "(")


def function_signature(lines: list[str], prefix: str) -> str:
    code = shortened(" ".join(map(code_of, lines)))
    code = re.sub(r"^template <.*?> ", "", code)
    code = re.sub(r"\)( noexcept)?( \{.*|;)$", ")", code)
    head, _, parameters = code.partition("(")
    result, _, name = head.rpartition(" ")
    return f"{prefix}{name}({parameters}" + ("" if result == "Tensor" else f" -> {result}")


def fields_of(lines: list[str]) -> Iterator[str]:
    """A struct's public data, each with the comment that is beside it or above it."""
    comment: list[str] = []
    code = ""
    for line in lines[1:-1]:
        if line.strip() == "private:":
            return
        comment += re.findall(r"///.*", line)
        code = f"{code} {code_of(line)}".strip()
        if code.endswith((";", "}")):
            if "(" not in code.partition("=")[0] and not code.startswith(("using", "friend")):
                yield f"`{shortened(code.rstrip(';'))}`: {prose_of(comment)}"
            comment, code = [], ""


def declaration_from(first: str, rest: Iterator[tuple[int, str]]) -> list[str]:
    lines = [first]
    while True:
        code = "".join(map(code_of, lines))
        is_closed = code.count("{") == code.count("}") and code.count("(") == code.count(")")
        if is_closed and code.endswith((";", "}")):
            return lines
        lines.append(next(rest)[1])


def rows_of(header: Path) -> Iterator[Row]:
    lines = enumerate(header.read_text(encoding="utf-8").splitlines(), 1)
    namespaces: list[str] = []
    comment: list[str] = []
    group: Row | None = None  # the declarations between @{ and @} share a row
    for number, line in lines:
        if line.startswith("///"):
            comment.append(line)
            if "@{" in line:
                group, comment = Row([], prose_of(comment)), []
            elif "@}" in line:
                if group and group.signatures:
                    yield group
                group, comment = None, []
        elif opened := re.fullmatch(r"namespace ([\w:]+) \{", line):
            namespaces.append(opened[1])
            comment = []
        elif line.startswith("}"):
            namespaces.pop()
        elif not code_of(line) or line.startswith("#"):
            comment = []
        else:
            declaration = declaration_from(line, lines)
            text, comment = prose_of(comment), []
            path = "::".join(namespaces).split("::")[1:]
            if "detail" in path or line.startswith("using") or "= delete" in declaration[-1]:
                continue
            prefix = "".join(f"{name}::" for name in path)
            if record := re.match(r"(struct|class) (\w+)", line):
                if not line.endswith(f"{record[2]};"):
                    fields = "".join(f"<br>{field}" for field in fields_of(declaration))
                    yield Row([f"{record[1]} {prefix}{record[2]}"], text + fields)
            elif text:
                yield Row([function_signature(declaration, prefix)], text)
            elif group and group.comment:
                group.signatures.append(function_signature(declaration, prefix))
            else:
                fail(header, number, "this declaration has no /// comment")


def section_of(header: Path) -> str:
    lines = header.read_text(encoding="utf-8").partition("\nnamespace")[0].splitlines()
    summary = prose_of([line for line in lines if line.startswith("//")])
    name = header.as_posix().rpartition("/include/")[2]
    title = TITLES.get(header.stem, header.stem.capitalize())
    text = f"## {title}\n\n{summary.removeprefix(f'{title}. ')}\n\n"
    text += f"| In [`<{name}>`](../{header.relative_to(ROOT).as_posix()}) | Meaning |\n|---|---|\n"
    for row in rows_of(header):
        cells = ["<br>".join(f"`{each}`" for each in row.signatures), " ".join(row.comment.split())]
        text += "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it is stale")
    args = parser.parse_args()
    text = "\n".join([INTRODUCTION, *map(section_of, headers())])
    if not args.check:
        REFERENCE.write_text(text, encoding="utf-8")
    elif REFERENCE.read_text(encoding="utf-8") != text:
        print(f"docs/operators.md does not match the headers. To regenerate it, run: {COMMAND}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
