"""Compiles each mistake alone, and fails unless the compiler's first error is Lamina's sentence.

The arguments are the compiler's command.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).with_name("mistakes.cpp")
OPENING = "void mistakes() {\n"
WRONG_FLAGS = {
    "-std=c++17": "this needs C++20",
    "-fno-exceptions": "errors are exceptions",
    "-fno-rtti": "trees need typeid",
}


def first_error(command: list[str], code: str) -> str:
    environment = {**os.environ, "LC_ALL": "C"}
    command = [*command, "-x", "c++", "-"]
    done = subprocess.run(
        command, input=code, capture_output=True, text=True, env=environment, check=False
    )
    found = re.search(r"error: .*", done.stderr)
    return found[0] if found else "no error"


def main() -> int:
    compiler = sys.argv[1:]
    preamble, body = SOURCE.read_text().split(OPENING)
    mistakes = re.findall(r"// says: (.*)\n((?:(?! *//|}).*\n)+)", body)
    results = [
        (flag, words, first_error([*compiler, flag, "-E"], "#include <lamina/lamina.h>"))
        for flag, words in WRONG_FLAGS.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        header = Path(folder, "preamble.h")
        header.write_text(preamble)
        subprocess.run([*compiler, "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)
        command = [*compiler, "-fsyntax-only", "-include", str(header)]
        for words, code in mistakes:
            results.append((code.strip(), words, first_error(command, OPENING + code + "}")))

    wrong = [each for each in results if each[1] not in each[2].partition("lamina: ")[2]]
    for mistake, words, error in wrong:
        print(f"{mistake}\n  should lead with: {words}\n  but led with: {error}")
    print(f"{len(results) - len(wrong)} of {len(results)} mistakes lead with their sentence")
    return 1 if wrong or len(mistakes) != body.count("// says:") else 0


if __name__ == "__main__":
    sys.exit(main())
