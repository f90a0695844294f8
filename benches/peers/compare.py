#!/usr/bin/env python3
"""Times Deuce beside SQLite and PostgreSQL, checks that their answers agree, and prints the ratios.

Needs Debian's libsqlite3-dev and postgresql, and installs nothing.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from report import Comparison, chart, tables

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
PARTS = ("tables", "replication", "scale")
ROWS, MANY_ROWS, REPLICATED_ROWS = 100_000, 10_000_000, 200_000
ITSELF = "Deuce against itself, operations a second"

READS = ("scan", "index_scan", "seek")
UNSYNCED = ("append", "append_tx", "load", "create_index", *READS, "sql_point", "sql_group_by", "update")
SYNCED = ("append", "eight_writers")
# A label, whether commits are synced, the phase, and the ratio to SQLite that is aimed at.
AGAINST_SQLITE = (
    ("Seek", False, "seek", 4),
    ("Index scan", False, "index_scan", 2),
    ("Scan", False, "scan", 1),
    ("SQL point query", False, "sql_point", 1.5),
    ("GROUP BY", False, "sql_group_by", 1.5),
    ("Create index", False, "create_index", 2),
    ("Append, 100 a transaction", False, "append_tx", 2),
    ("Append", False, "append", 1.5),
    ("Update of a key", False, "update", 1.5),
    ("One writer that syncs", True, "append", 1),
    ("Eight writers that sync", True, "eight_writers", 2),
)


def run(*command: object, settings: dict[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=ROOT, env=os.environ | (settings or {}), stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed with status {done.returncode}\n{done.stdout}")
    return done.stdout


class Figures:
    """Each engine's measurements, by name."""

    def __init__(self) -> None:
        self.values: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self.checksums: dict[tuple[str, int], tuple[str, str]] = {}

    def add(self, engine: str, output: str, rows: int | None = None) -> None:
        """With `rows`, a line ends in a checksum, on which all engines must agree."""
        for name, value, last in re.findall(r"^(\w+) ([\d.]+) (\S+)", output, re.MULTILINE):
            print(f"  {engine}: {name} {value}", file=sys.stderr)
            self.values[engine, name].append(float(value))
            # Harbour's program sums its load in another way, and `create_index` checks the same rows.
            if rows and name != "load":
                first, checksum = self.checksums.setdefault((name, rows), (engine, last))
                if checksum != last:
                    sys.exit(f"{name}: {engine} answers {last}, but {first} answers {checksum}")

    def median(self, engine: str, name: str) -> float:
        return statistics.median(self.values[engine, name])


@dataclass
class Bench:
    scratch: Path
    seconds: float
    figures: Figures

    def build(self) -> None:
        run("cargo", "bench", "--locked", "--no-run", "--bench", "replication")
        run("cargo", "build", "--locked", "--release")
        ours = ("-Iinclude", f"-L{RELEASE}", f"-Wl,-rpath,{RELEASE}", "-lace")
        for engine, options in (("deuce", ours), ("sqlite", ("-lsqlite3",))):
            run("cc", "-O2", HERE / "workload.c", HERE / f"{engine}.c", *options, "-o", self.scratch / engine)

    @contextmanager
    def folder(self) -> Iterator[str]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            yield folder

    def time(self, engine: str, place: str, phases: Sequence[str], rows: int = ROWS) -> None:
        """An engine's name is `sqlite`, `adt` or `cdx`, and then words that choose its settings."""
        kind, *words = engine.split()
        program, variant = ("sqlite", "FULL" if "synced" in words else "OFF") if kind == "sqlite" else ("deuce", kind)
        settings = {
            "DEUCE_DURABILITY": "full" if "synced" in words else "normal",
            "DEUCE_FOREIGN_WRITERS": "yes" if "exposed" in words else "no",
        }
        for phase in phases:
            output = run(self.scratch / program, place, variant, rows, self.seconds, phase, settings=settings)
            self.figures.add(engine, output, rows)

    def time_afresh(self, engine: str, phases: Sequence[str], rows: int = ROWS) -> None:
        with self.folder() as folder:
            self.time(engine, folder, phases, rows)

    def time_remote_scan(self) -> None:
        with self.folder() as folder:
            self.time("adt served", folder, ("load", "create_index"))
            log = self.scratch / "server.log"
            command = [str(RELEASE / "deuce"), "serve", "--data", folder, "--listen", "127.0.0.1:0"]
            with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
                try:
                    while not (address := re.search(r"127\.0\.0\.1:\d+(?=\D)", log.read_text())):
                        if server.poll() is not None:
                            sys.exit(log.read_text())
                        time.sleep(0.05)
                    self.time("adt remote", f"tcp://{address[0]}/", ("scan",))
                finally:
                    server.terminate()

    def time_tables(self, harbour: Path | None) -> None:
        for engine in ("sqlite", "adt", "cdx"):
            self.time_afresh(engine, UNSYNCED)
            self.time_afresh(f"{engine} synced", SYNCED)
        self.time_remote_scan()
        if harbour:
            self.time_afresh("cdx exposed", [phase for phase in UNSYNCED if not phase.startswith("sql")])
            with self.folder() as folder:
                self.figures.add("harbour", run(harbour, folder, ROWS, "--seconds", self.seconds), ROWS)

    def time_replication(self) -> None:
        self.figures.add("postgres", run(HERE / "postgres.sh", REPLICATED_ROWS))
        self.figures.add("deuce", run("cargo", "bench", "-q", "--bench", "replication", "--", REPLICATED_ROWS))

    def time_scale(self) -> None:
        for size, rows in (("small", ROWS), ("large", MANY_ROWS)):
            for kind in ("adt", "cdx"):
                self.time_afresh(f"{kind} {size}", ("load", "create_index", *["seek"] * 5, "append_to_loaded"), rows)


def table_comparisons(figures: Figures, has_harbour: bool) -> Iterator[Comparison]:
    of = figures.median
    for kind in ("adt", "cdx"):
        for label, is_synced, phase, target in AGAINST_SQLITE:
            synced = " synced" * is_synced
            group = f"{kind.upper()} against SQLite, operations a second"
            yield Comparison(group, label, of(kind + synced, phase), of("sqlite" + synced, phase), target)
    for label, is_synced, phase, _ in AGAINST_SQLITE if has_harbour else ():
        if not is_synced and not phase.startswith("sql"):
            group = "CDX with foreign writers against Harbour, operations a second"
            yield Comparison(group, label, of("cdx exposed", phase), of("harbour", phase), 1)
    yield Comparison(ITSELF, "Remote scan, against a local one", of("adt remote", "scan"), of("adt", "scan"), 0.25)


def replication_comparisons(figures: Figures) -> Iterator[Comparison]:
    of, group = figures.median, "Replication against PostgreSQL"
    for label, name, target in (
        ("Drain of single rows, rows a second", "drain_1_row_tx", 5),
        ("Drain of 100-row transactions", "drain_100_row_tx", 2.5),
        ("Snapshot", "initial_copy", 3),
    ):
        yield Comparison(group, label, of("deuce", name), of("postgres", name), target)
    for label, name in (("Median lag, ms", "lag_median"), ("99th percentile of lag, ms", "lag_p99")):
        yield Comparison(group, label, of("deuce", name), of("postgres", name), 1, is_less_better=True)
    for label, name, baseline, target in (
        ("Published writer, against unpublished", "writer_queued_commit_on", "writer_unpublished_commit_on", 0.9),
        ("The same, beside its daemon and target", "writer_published_commit_on", "writer_unpublished_commit_on", 0.9),
        ("Drain with 50 ms of delay, against none", "drain_delayed_50ms", "drain_100_row_tx", 0.5),
    ):
        yield Comparison(ITSELF, label, of("deuce", name), of("deuce", baseline), target)


def scale_comparisons(figures: Figures) -> Iterator[Comparison]:
    for kind in ("adt", "cdx"):
        for label, phase in (("seek", "seek"), ("append", "append_to_loaded")):
            large, small = (figures.median(f"{kind} {size}", phase) for size in ("large", "small"))
            yield Comparison(ITSELF, f"{kind.upper()} {label} at 10,000,000 rows, against 100,000", large, small, 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="a part to run; all by default")
    parser.add_argument("--runs", type=int, default=5, help="the median of so many is taken (default 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each phase on tables (default 0.5)")
    parser.add_argument("--harbour", type=Path, help="a program that runs the same workload on Harbour's DBFCDX")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    parts, figures = options.only or PARTS, Figures()
    comparisons: list[Comparison] = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.seconds, figures)
        bench.build()
        # The engines take turns, so that a slow minute is shared among them.
        for _ in range(options.runs):
            if "tables" in parts:
                bench.time_tables(options.harbour and options.harbour.resolve())
            if "replication" in parts:
                bench.time_replication()
        if "tables" in parts:
            comparisons += table_comparisons(figures, options.harbour is not None)
        if "replication" in parts:
            comparisons += replication_comparisons(figures)
        if "scale" in parts:
            bench.time_scale()
            comparisons += scale_comparisons(figures)
    print(tables(comparisons))
    if "replication" in parts:
        print(f"\nAn idle daemon takes {figures.median('deuce', 'idle_cpu'):.2f}% of a core.")
        print(f"50 subscriptions take {figures.median('deuce', 'fan_out_50'):,.0f} rows a second in all.")
    if options.chart:
        options.chart.write_text(chart([it for it in comparisons if it.group != ITSELF]))


if __name__ == "__main__":
    main()
