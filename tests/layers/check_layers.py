#!/usr/bin/env python3
"""Checks the ways past a layer's include path: public headers, `..` and bare declarations."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]

# Core declares this, and the kernels define it.
UPWARD_CALL = "lamina::detail::backend_of("


class Layer(NamedTuple):
    name: str
    sees: list[str]
    objects: list[str]


def bad_includes(layer: Layer) -> Iterator[str]:
    for path in sorted((ROOT / layer.name).rglob("*")):
        if path.suffix not in (".h", ".cpp", ".cu"):
            continue
        text = path.read_text(encoding="utf-8")
        is_public = (ROOT / layer.name / "include") in path.parents
        folders = ["include"] if is_public else ["include", "src"]
        for angled, quoted in re.findall(r'^#include (?:<(lamina/.*)>|"(.*)")', text, re.MULTILINE):
            name = angled or quoted
            places = (ROOT / seen / folder / name for seen in layer.sees for folder in folders)
            if ".." in name or not any(place.exists() for place in places):
                yield f"{path.relative_to(ROOT)} may not include {name}"


def symbols(nm: str, layer: Layer, kind: str) -> set[str]:
    """Those of that kind, in nm's letters."""
    listing = subprocess.check_output([nm, "--demangle", *layer.objects], text=True)
    return set(re.findall(rf"^[0-9a-f ]+ [{kind}] (.*)$", listing, re.MULTILINE))


def bad_calls(nm: str, layers: list[Layer]) -> Iterator[str]:
    owners = {name: layer.name for layer in layers for name in symbols(nm, layer, "TDBR")}
    for layer in layers:
        for name in sorted(symbols(nm, layer, "U")):
            owner = owners.get(name, layer.name)
            if owner not in layer.sees and not name.startswith(UPWARD_CALL):
                yield f"{layer.name} may not use {name}, which is in {owner}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nm", required=True)
    parser.add_argument(
        "--layer",
        action="append",
        nargs="+",
        help="a name, the layers that it uses with a comma after each, and its object files",
    )
    args = parser.parse_args()
    layers = [
        Layer(name, [name, *filter(None, uses.split(","))], objects)
        for name, uses, *objects in args.layer
    ]
    problems = [problem for layer in layers for problem in bad_includes(layer)]
    problems += bad_calls(args.nm, layers)
    print("\n".join(problems) or f"{len(layers)} layers use only what they may")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
