"""Runs the chosen rows and prints their table. scripts/bench starts it."""

import argparse
import math
import os
import platform
import re
import signal
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import sides
from accuracy import worst_errors
from rows import SECTIONS, Limit, Race
from sides import Side, Worker
from works import Work, remove_files

SAMPLE_SECONDS = 0.04
# A run that takes this long gains nothing from warming the caches first.
LONG_SECONDS = 0.25
# A side that is this much slower than its best rival after the trials takes no part in the rounds.
HOPELESS = 2
MAX_ERROR_RATIO = 4


@dataclass(eq=False)
class Runner:
    worker: Worker
    work: Work
    count: int = 1
    trial: float = math.inf
    samples: list[float] = field(default_factory=list)

    def run(self, count: int) -> float:
        return float(self.worker.ask("time", count)) / count

    def try_out(self) -> None:
        self.work.prepare(self.worker)
        for _ in range(3):
            self.trial = min(self.trial, self.run(self.count))
            self.count = math.ceil(SAMPLE_SECONDS / 2 / self.trial)
            if self.trial > LONG_SECONDS:
                break
        self.count = math.ceil(SAMPLE_SECONDS / self.trial)

    def sample(self) -> None:
        if self.trial < LONG_SECONDS:
            self.run(math.ceil(self.count / 4))
        self.samples.append(self.run(self.count) / self.work.units)

    def seconds(self) -> float:
        return statistics.median(self.samples) if self.samples else self.trial / self.work.units


def entrants(against: Sequence[Side], work: Work) -> list[Runner]:
    runners = [Runner(worker, work) for side in against for worker in side]
    for runner in runners:
        runner.try_out()
    # A long run gives a trial that is steady enough to choose between a side's settings.
    best = {
        worker.name: min(r.trial for r in runners if r.worker.name == worker.name)
        for side in against
        for worker in side
    }
    return [r for r in runners if r.trial < LONG_SECONDS or r.trial == best[r.worker.name]]


def duration(seconds: float) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= s)
    return f"{figure(seconds / (scale or 1e-9))} {unit}"


def figure(x: float) -> str:
    return f"{x:.{0 if x >= 100 else 1 if x >= 10 else 2}f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def error_cell(race: Race) -> str:
    if race.accuracy is None:
        return ""
    ours, lapack = worst_errors(*race.accuracy)
    return f"{ours:.2g} / {lapack:.2g}" + ("" if ours <= MAX_ERROR_RATIO * lapack else f" {verdict(False)}")


def run_race(race: Race, rounds: int) -> Iterator[list[str]]:
    error, work = error_cell(race), race.work()
    [ours] = entrants([race.ours], work)
    groups = [entrants(against.sides, against.work(work)) for against in race.against]
    running = [ours, *(r for group in groups for r in group if r.trial < HOPELESS * min(x.trial for x in group))]
    for turn in range(rounds):
        for runner in running[:: -1 if turn % 2 else 1]:
            runner.sample()

    for against, group in zip(race.against, groups, strict=True):
        ranked = sorted(group, key=lambda runner: (not runner.samples, runner.seconds()))
        times: dict[str, str] = {}
        for runner in ranked:
            times.setdefault(against.label or runner.worker.name, duration(runner.seconds()))
        ratios = [theirs / mine for theirs, mine in zip(ranked[0].samples, ours.samples, strict=True)]
        ratio = statistics.median(ratios)
        yield [
            race.name,
            duration(ours.seconds()),
            ", ".join(f"{name} {time}" for name, time in times.items()),
            f"{figure(ratio)}× ({figure(min(ratios))}–{figure(max(ratios))})",
            "" if against.target is None else f"{against.target:.2g}× {verdict(ratio >= against.target)}",
            error if against is race.against[0] else "",
        ]


def run_limit(limit: Limit) -> list[str]:
    value = limit.measure()
    target = "" if limit.most is None else f"at most {limit.most:g}{limit.unit} {verdict(value <= limit.most)}"
    return [limit.name, f"{value:.3g}{limit.unit}", "", "", target, ""]


def run_section(title: str, rows: Sequence[Race | Limit], rounds: int) -> None:
    """The last column is left out where no row has an error to show."""
    columns = None if any(isinstance(row, Race) and row.accuracy for row in rows) else -1
    print(f"\n### {title}\n")
    print_row(*["Work", "Ours", "Against", "Ratio (range)", "Target", "Error: ours / LAPACK's"][:columns])
    print("|" + "|".join(["---", "--:", "---", "--:", "---", "---"][:columns]) + "|")
    for row in rows:
        for cells in run_race(row, rounds) if isinstance(row, Race) else [run_limit(row)]:
            print_row(*cells[:columns])
        remove_files()


def processor() -> str:
    text = Path("/proc/cpuinfo").read_text()
    found = {key: re.search(rf"^{key}\s*: (.*)", text, re.MULTILINE) for key in ("model name", "cpu family", "model")}
    name, family, model = (match[1] if match else "?" for match in found.values())
    return platform.machine() if name == "?" else f"{name} (family {family}, model {model})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", epilog="--sweep looks for cliffs in the matrix kernels.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the rows whose names contain one of these")
    parser.add_argument("--rounds", type=int, default=5, help="how often each side is timed (default: 5)")
    parser.add_argument("--list", action="store_true", help="print the rows' names")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    every_name = [row.name for rows in SECTIONS.values() for row in rows]
    for name in options.names:
        if not any(name.lower() in each.lower() for each in every_name):
            parser.error(f"no row's name contains {name!r}; --list shows them")
    chosen = [each for each in every_name if any(name.lower() in each.lower() for name in options.names or [""])]
    if options.list:
        print(*chosen, sep="\n")
        return

    load = os.getloadavg()[0]
    print(f"{processor()}, {len(sides.CORES)} cores, load {load:.1f}. {sides.OURS[0].ask('describe')}.")
    print(f"{sides.OPENBLAS[0].ask('describe')}.")
    for title, section in SECTIONS.items():
        if rows := [row for row in section if row.name in chosen]:
            run_section(title, rows, options.rounds)
    named = sides.NUMPY, sides.PYTORCH, sides.JAX, sides.CASADI, sides.ONNX_RUNTIME, sides.EIGEN
    peers = [side[0] for side in named if side[0].process]
    peers += [worker for worker in sides.WORKERS if worker.name.startswith("llama.cpp") and worker.process][:1]
    if peers:
        print("\n" + ", ".join(peer.ask("describe") for peer in peers) + ".")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        main()
    finally:
        for each in sides.WORKERS:
            each.close()
