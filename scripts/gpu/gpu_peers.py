"""Times PyTorch and CuPy on the cases that bench.lua wrote, and prints the comparison with the targets."""

import argparse
import importlib
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CALLS, ROUNDS = 5, 5
PATIENCE = 1.0  # seconds for one case, after which fewer rounds must do


@dataclass
class Peer:
    name: str
    library: Any
    randn: Callable[[tuple[int, ...], str], Any]
    synchronize: Callable[[], None]

    def seconds(self, op: str, dtype: str, shape: tuple[int, ...]) -> float:
        x = self.randn(shape, dtype)
        y = x + 0 if op == "allclose" else None
        work: Callable[[], Any] = {
            "inverse": lambda: self.library.linalg.inv(x),
            "det": lambda: self.library.linalg.det(x),
            "trunc": lambda: self.library.trunc(x),
            "allclose": lambda: bool(self.library.allclose(x, y)),
        }[op]
        work()
        rounds: list[float] = []
        while len(rounds) < ROUNDS and sum(rounds) * CALLS < PATIENCE:
            self.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                work()
            self.synchronize()
            rounds.append((time.perf_counter() - start) / CALLS)
        return statistics.median(rounds)


def pytorch(on_cpu: bool) -> Peer:
    torch = importlib.import_module("torch")
    device = "cpu" if on_cpu else "cuda"
    torch.zeros(1, device=device)
    return Peer(
        "PyTorch",
        torch,
        lambda shape, dtype: torch.randn(shape, dtype=getattr(torch, dtype), device=device),
        getattr(torch, device).synchronize,
    )


def cupy(_on_cpu: bool) -> Peer:
    cp = importlib.import_module("cupy")
    cp.zeros(1)
    return Peer("CuPy", cp, lambda shape, dtype: cp.random.randn(*shape, dtype=dtype), cp.cuda.Device().synchronize)


def verdict(value: float, target: float, form: str) -> str:
    if math.isnan(value):
        return "-"
    outcome = f" ({'met' if value >= target else 'MISSED'} {form.format(target)})" if target else ""
    return form.format(value) + outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    parser.add_argument("--on-cpu", action="store_true", help="only to test this script")
    arguments = parser.parse_args()

    peers = []
    for load in (pytorch, cupy):
        try:
            peers.append(load(arguments.on_cpu))
        except (ImportError, RuntimeError, AssertionError) as error:
            print(f"Without {load.__name__}: {error}")

    print("| op | dtype | shape | ours, ms | faster peer, ms | ratio | of copy bandwidth |\n|" + "---|" * 7)
    for line in arguments.times.read_text().splitlines():
        op, dtype, size, *numbers = line.split("\t")
        ours, share, ratio_target, share_target = map(float, numbers)
        if arguments.on_cpu:
            ratio_target = share_target = 0
        times = []
        for peer in peers:
            try:
                times.append((peer.seconds(op, dtype, tuple(map(int, size.split("x")))), peer.name))
            except (RuntimeError, MemoryError) as error:
                print(f"{peer.name} failed at {op} of {dtype} {size}: {error}")
        theirs, name = min(times, default=(math.nan, "none"))
        cells = [op, dtype, size, f"{ours * 1e3:.3f}", f"{name} {theirs * 1e3:.3f}" if times else "-"]
        cells += [verdict(theirs / ours, ratio_target, "{:.2f}x"), verdict(share, share_target, "{:.0%}")]
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
