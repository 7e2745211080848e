#!/usr/bin/env python3
"""Runs clang-tidy on each source of a build, except those that passed and have not changed.

A source has passed if the build folder has its stamp, or with --since if it is as it was at that
commit.
"""

import argparse
import hashlib
import json
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"
PATIENCE_SECONDS = 600  # so that a check which hangs names its file
GCC_ONLY = {"-Werror", "-fno-ipa-icf"}


def output_of(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


@dataclass(frozen=True)
class Source:
    path: str
    compiler: str
    flags: list[str]

    def files(self) -> list[Path]:
        """The source, and the project's files that it includes."""
        rule = output_of([self.compiler, *self.flags, "-MM", self.path])
        names = [self.path, *shlex.split(rule.replace("\\\n", " "))[1:]]
        return [Path(name).resolve() for name in names]


def changed_since(commit: str) -> set[Path] | None:
    """None if that says nothing: git lacks the commit, or the checks have changed."""
    git = ["git", "-C", str(CONFIG.parent)]
    if not commit or output_of([*git, "cat-file", "-t", commit]).strip() != "commit":
        return None
    names = output_of([*git, "diff", "--name-only", commit])
    names += output_of([*git, "ls-files", "--others", "--exclude-standard"])
    changed = {CONFIG.parent / name for name in names.splitlines()}
    return None if CONFIG in changed else changed


def sources_of(build: Path) -> list[Source]:
    """A file that is built once for each instruction set is checked once, for the last."""
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        flags = [word for word in words[: words.index("-o")] if word not in GCC_ONLY]
        sources[entry["file"]] = Source(entry["file"], compiler, flags)
    return list(sources.values())


def tidy_command(tidy: str, source: Source) -> list[str]:
    # Clang's omp.h is a package of its own, so borrow the compiler's. GCC's has an attribute whose
    # arguments Clang does not know.
    headers = output_of([source.compiler, "-print-file-name=include"]).strip()
    openmp = [f"-idirafter{headers}", "-D__malloc__(...)=__malloc__"]
    return [tidy, "--quiet", f"--config-file={CONFIG}", source.path, "--", *source.flags, *openmp]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder that has compile_commands.json")
    parser.add_argument("filter", nargs="*", help="only paths that contain one of these")
    parser.add_argument("--tidy", default="clang-tidy", help="the program to run")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--since", default="", help="a commit at which every source was clean")
    args = parser.parse_args()
    changed = changed_since(args.since)

    passed = args.build / "tidy-passed"
    passed.mkdir(exist_ok=True)
    salt = output_of([args.tidy, "--version"]) + CONFIG.read_text() + Path(__file__).read_text()

    def check(source: Source) -> bool:
        files = source.files()
        contents = [repr((salt, source)).encode(), *map(Path.read_bytes, files)]
        stamp = passed / hashlib.sha256(b"".join(contents)).hexdigest()
        if stamp.exists() or (changed is not None and changed.isdisjoint(files)):
            return True
        start = time.monotonic()
        command = tidy_command(args.tidy, source)
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, timeout=PATIENCE_SECONDS
        )
        complaints = done.stdout + done.stderr if done.returncode else ""
        print(f"{complaints}{time.monotonic() - start:5.1f} s {source.path}", flush=True)
        if done.returncode == 0:
            stamp.touch()
        return done.returncode == 0

    parts = args.filter or [""]
    sources = [each for each in sources_of(args.build) if any(p in each.path for p in parts)]
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(check, sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
