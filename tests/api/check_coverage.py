"""Builds the API reference, and fails if Doxygen warns or this folder leaves out a public name."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# Public only to the compiler. Its comment says so.
NOT_PROMISED = {"use_designated_initializers"}


def build_reference(doxygen: str, folder: Path) -> None:
    settings = (ROOT / "docs/Doxyfile").read_text()
    settings += f'OUTPUT_DIRECTORY = "{folder}"\nGENERATE_XML = YES\n'
    subprocess.run([doxygen, "-"], input=settings, text=True, cwd=ROOT, check=True)


def spellings(xml: Path) -> Iterator[str]:
    """How a program would write each public name: `lm::nn::relu`, or `num_leaves` for a member."""
    for entry in ElementTree.parse(xml / "index.xml").iter("compound"):
        compound = ElementTree.parse(xml / f"{entry.get('refid')}.xml").find("compounddef")
        assert compound is not None
        if compound.get("prot") == "private":
            continue
        scope = compound.findtext("compoundname", "").split("<")[0].removeprefix("lamina")
        if compound.get("kind") in ("class", "struct"):
            yield scope.rpartition("::")[2]
        for member in compound.iter("memberdef"):
            name = member.findtext("name", "")
            if member.get("prot") != "public" or name.startswith(("operator", "~")):
                continue
            # `to_string` is called unqualified.
            is_free = compound.get("kind") == "namespace" and name != "to_string"
            if compound.get("kind") != "file" or member.get("kind") == "define":
                yield f"lm{scope}::{name}" if is_free else name
            yield from (value.findtext("name", "") for value in member.iter("enumvalue"))


def functions(nm: str, files: list[str], kind: str) -> set[str]:
    """The functions outside `detail` that the files define (T) or call (U), overloads apart."""
    listing = subprocess.run([nm, "-C", *files], capture_output=True, text=True, check=True).stdout
    found = re.findall(rf" {kind} (lamina::(?!detail::).*)", listing)
    # A class's functions may be private, so they are checked by name alone.
    return {each for each in found if not re.match(r"lamina::(\w+::)*[A-Z]\w*::", each)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("doxygen", "nm", "library"):
        parser.add_argument(name)
    parser.add_argument("folder", type=Path, help="where the reference goes")
    parser.add_argument("objects", nargs="+", help="this folder's object files")
    args = parser.parse_args()

    build_reference(args.doxygen, args.folder)
    program = re.sub("//.*", "", "".join(path.read_text() for path in HERE.glob("*.cpp")))
    names = set(spellings(args.folder / "xml")) - NOT_PROMISED
    compiled = functions(args.nm, [args.library], "T")
    missing = {name for name in names if not re.search(rf"\b{name}\b", program)}
    missing |= compiled - functions(args.nm, args.objects, "U")
    for name in sorted(missing):
        print(f"Use this in tests/api, or move it to `detail`: {name}")
    print(f"{len(names)} names and {len(compiled)} compiled functions; {len(missing)} are not used")
    return 1 if missing or not names or not compiled else 0


if __name__ == "__main__":
    sys.exit(main())
