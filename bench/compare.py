#!/usr/bin/env python3
"""Compares Lamina with its peers, on Linux, and prints one table and then the baselines.

Against LibTorch, a workload is one source, compiled with the same compiler and flags. The
answers must agree. The two programs then take turns, and each gets the median run of its best
round. Everything is float64, on one thread unless the row says otherwise, and the elementwise,
reduce and index rows have 10^7 elements. The ratio is the peer's figure over Lamina's.

The baselines are the reference folder's races: `plain` against JAX, and scalar code against
`Adept`. `Real` has the other costs of that code. Each prints its own table, and then any targets.

The exit status is 1 if a row or a baseline could not be measured, or with --check if a target is
missed.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

from comparison.baselines import Baseline, all_baselines
from comparison.ceres import ceres_rows
from comparison.chart import bar_chart
from comparison.gradbench import gradbench_rows
from comparison.programs import BenchmarkError, find_libraries
from comparison.race import Pair, Race
from comparison.rows import Row, Unit, all_rows, readiness_rows
from comparison.sparse import sparse_rows

PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9}


def show(value: float, unit: Unit) -> str:
    value = float(f"{value:.3g}")
    if unit == "x":
        return f"{value:g}x"
    prefix = next((prefix for prefix, scale in PREFIXES.items() if value >= scale), "")
    return f"{value / PREFIXES[prefix]:.3g} {prefix}{unit}"


def judge(row: Row, figures: Pair | float) -> tuple[str, bool | None]:
    """The row's target in words, and whether it is met; None if it has none."""
    if row.ratio is not None:
        assert isinstance(figures, Pair)
        return f">= {show(row.ratio, 'x')}", figures.peer >= row.ratio * figures.lamina
    if row.limit is not None:
        ours = figures.lamina if isinstance(figures, Pair) else figures
        return f"< {show(row.limit, row.unit)}", ours < row.limit
    return "", None


def figure_cells(row: Row, figures: Pair | float) -> tuple[str, ...]:
    """Lamina's figure, the peer and its figure, their ratio, and Lamina's share of the limit."""
    unit = row.unit
    if not isinstance(figures, Pair):
        return show(figures, unit), "", "", "", ""
    share = f"{row.floor() / figures.lamina:.0%}" if row.floor else ""
    ratio = show(figures.peer / figures.lamina, "x") if figures.lamina > 0 else ""
    return show(figures.lamina, unit), row.peer, show(figures.peer, unit), ratio, share


def print_line(name: str, *cells: str) -> None:
    print((f"{name:40}" + "".join(f"{cell:>11}" for cell in cells)).rstrip(), flush=True)


def print_table(rows: list[Row]) -> tuple[int, int]:
    """Returns how many rows missed their target, and how many could not be measured."""
    verdicts: list[bool | None] = []
    print_line("", "Lamina", "peer", "its figure", "ratio", "of limit", "target", "met")
    for row in rows:
        try:
            figures = row.measure()
        except BenchmarkError as error:
            print(f"{row.name:40}failed: {error}", flush=True)
            continue
        target, met = judge(row, figures)
        verdicts.append(met)
        print_line(
            row.name,
            *figure_cells(row, figures),
            target,
            {True: "yes", False: "NO", None: ""}[met],
        )
    targets = sum(row.ratio is not None or row.limit is not None for row in rows)
    print(f"{verdicts.count(True)} of {targets} targets met")
    return verdicts.count(False), len(rows) - len(verdicts)


def print_baselines(baselines: list[Baseline], reference: Path | None) -> tuple[int, int]:
    """Returns how many targets were missed, and how many baselines failed."""
    missed = failed = 0
    for baseline in baselines:
        if not reference:
            print(f"{baseline.name}: skipped, as LAMINA_REFERENCE_DIR names no reference folder")
            continue
        remark = "" if baseline.targets else " (a baseline, with no target)"
        print(f"\n{baseline.name}{remark}", flush=True)
        try:
            summary = baseline.run(reference)
            for target in baseline.targets:
                met = target.is_met(summary)
                print("target:", *target, "is met" if met else "is NOT met", flush=True)
                missed += not met
        except BenchmarkError as error:
            print(f"{baseline.name}: failed: {error}", flush=True)
            failed += 1
    return missed, failed


def draw_chart(rows: list[Row], path: Path) -> None:
    ratios = {}
    for row in rows:
        figures = row.measure()
        assert isinstance(figures, Pair)
        ratios[row.name.partition(": ")[2]] = figures.peer / figures.lamina
    path.write_text(bar_chart("GradBench derivatives on one core: speed over jitted JAX", ratios))


def matching(names: list[str], pattern: str) -> list[str]:
    """The group of that name if there is one, and else the names that match the regex."""
    group = [name for name in names if name.partition(": ")[0] == pattern]
    return group or [name for name in names if re.search(pattern, name)]


def table_rows(race: Race, build: Path, reference: Path | None) -> list[Row]:
    rows = [*all_rows(race), *sparse_rows(build, race.rounds)]
    if reference:
        rows += gradbench_rows(build, reference, race.rounds)
        rows += readiness_rows(build, reference)
        rows += ceres_rows(build, reference)
    return rows


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "filter",
        nargs="*",
        help="only these rows: a group's name, which is what stands before a colon, or a regex",
    )
    parser.add_argument("--build", type=Path, required=True, help="Lamina's Release build folder")
    parser.add_argument("--torch", type=Path, required=True, help="a prefix that has LibTorch")
    parser.add_argument("--reference", help="the reference folder, for more rows and the baselines")
    parser.add_argument("--rounds", type=int, default=3, help="turns for each program (default 3)")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the GradBench rows in")
    parser.add_argument(
        "--needs",
        action="store_true",
        help="only print what scripts/bench.sh must set up for the chosen rows",
    )
    return parser


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    build, reference = args.build.resolve(), Path(args.reference) if args.reference else None
    race = Race(partial(find_libraries, build, args.torch.resolve()), args.rounds)
    rows, baselines = table_rows(race, build, reference), all_baselines(build, args.rounds)

    names = [row.name for row in rows] + [baseline.name for baseline in baselines]
    try:
        chosen = {name for pattern in args.filter or [""] for name in matching(names, pattern)}
    except re.error as error:
        parser.error(f"the filter {error.pattern!r} is not a regular expression: {error}")
    if not chosen:
        parser.error("no row matches. The rows are:\n" + "\n".join(names))
    chosen_rows = [row for row in rows if row.name in chosen]
    chosen_baselines = [baseline for baseline in baselines if baseline.name in chosen]

    if args.needs:
        needs = {need for each in chosen_baselines if reference for need in each.needs.split()}
        if chosen_rows or args.chart:
            needs.add("table")
        print(*sorted(needs))
        return 0

    missed = failed = 0
    if chosen_rows:
        try:
            race.find_libraries()  # or each row would fail in the same way
        except BenchmarkError as error:
            parser.error(str(error))
        missed, failed = print_table(chosen_rows)
    if args.chart and not failed:
        draw_chart([row for row in rows if row.name.startswith("GradBench: ")], args.chart)
    more_missed, more_failed = print_baselines(chosen_baselines, reference)
    return 1 if failed or more_failed or (args.check and (missed or more_missed)) else 0


if __name__ == "__main__":
    sys.exit(main())
