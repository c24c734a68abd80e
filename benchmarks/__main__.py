"""Run Partita and its peers side by side."""

import argparse
import signal
import sys
import time

from benchmarks import machine, page, peers, suites, tables
from benchmarks.harness import Run
from benchmarks.rows import Row
from benchmarks.runner import Runner, save, saved


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="SUITE[:ROW]", help=f"{', '.join(suites.NAMES)}; ROW is any part of a row's name")
    add("--seeds", type=int, metavar="N", help="seeds for each side of a row (5; 2 with --quick)")
    add("--patience", type=float, default=10, metavar="SECONDS", help="a side stops short of its seeds after this (10)")
    add("--partita-only", action="store_true", help="leave the peers out")
    add("--quick", action="store_true", help="tiny sizes, to see that everything runs")
    add("--resume", action="store_true", help="run only the rows that have no saved result")
    add("--write", action="store_true", help="put these suites' tables and the chart into docs/benchmarks.md")
    arguments = parser.parse_intermixed_args()
    if arguments.seeds is None:
        arguments.seeds = 2 if arguments.quick else 5
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    if (arguments.write or arguments.resume) and (arguments.quick or arguments.partita_only):
        parser.error("--quick and --partita-only save nothing, and so go with neither --write nor --resume")
    return arguments


def select(names: list[str], run: Run) -> dict[str, set[str]]:
    """The names of the chosen rows, by suite."""
    chosen: dict[str, set[str]] = {}
    for name in names:
        suite, _, part = name.partition(":")
        if suite not in suites.NAMES:
            sys.exit(f"There is no suite {suite}. Choose from: {', '.join(suites.NAMES)}")
        rows = [row for row, _ in suites.module_of(suite).cases(run)]
        if not (matches := [row for row in rows if part.lower() in row.lower()]):
            sys.exit(f"No row of {suite} has '{part}' in its name. Choose from: {'; '.join(rows)}")
        chosen.setdefault(suite, set()).update(matches)
    return chosen


def run_suite(name: str, chosen: set[str], run: Run, runner: Runner, resume: bool) -> dict[str, Row]:
    """The suite's rows: those just run, and the saved results of the others."""
    saves = not (run.quick or run.partita_only)
    rows = saved(name) if saves else {}
    cases = dict(suites.module_of(name).cases(run))
    for row, case in cases.items():
        if row in chosen and not (resume and row in rows and rows[row].partita):
            started = time.monotonic()
            rows[row] = runner.measure(case)
            if saves:
                save(name, rows)
            found = "; ".join(f"{heading} {cell}" for heading, cell in tables.cells(rows[row]).items())
            print(f"[{time.monotonic() - started:3.0f} s] {row}: {found}", flush=True)
    return {row: rows.get(row, Row(note="not run")) for row in cases}


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinding ends the servers
    run = Run(arguments.seeds, arguments.patience, arguments.quick, arguments.partita_only)
    chosen = select(arguments.names or suites.NAMES, run)
    if not run.partita_only:
        peers.preload()
    described = "\n".join([machine.describe(), *(f"- Warning: {handicap}" for handicap in machine.handicaps())])
    print(described + "\n- Quick: the data is tiny, whatever a row's name says" * run.quick, flush=True)
    failures = []
    with Runner(run) as runner:
        for name, rows in chosen.items():
            suite = suites.module_of(name)
            print(f"\n## {name}: {suite.__doc__.splitlines()[0]}\n", flush=True)
            results = run_suite(name, rows, run, runner, arguments.resume)
            table = tables.table(results, getattr(suite, "MEAN_TARGET", None))
            print(f"\n{table}", flush=True)
            failures += [f"{name}: {row}" for row in rows if results[row].note.startswith("failed")]
            if arguments.write:
                command = f"make bench ARGS='{name} --seeds {run.seeds} --patience {run.patience:g}'"
                page.write({"machine": described, name: f"{table}\n\n`{command}`"})
    if failures:
        print("\nThese rows failed:", *failures, sep="\n", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
