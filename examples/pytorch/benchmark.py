"""Times six networks on stock PyTorch, converted, under torch.compile, and with Kiln's back end.

All run channels-last under bf16 autocast, with fused SGD and cudnn.benchmark. They are compiled in
processes of their own, at once. Then each is timed while all the others rest.
"""

import argparse
import fcntl
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from networks import NETWORKS
from trials import WAYS, Case, Figures, Trial

_SIX = [name for name in NETWORKS if name != "video"]
_INFERRED = ("resnet50", "unet")
# The ways that share a process, and with it cuDNN's search or Kiln's plans.
_PAIRS = (("stock", "compile"), ("convert", "backend"))
# A measure, a way, and the way that it is set against.
_RATIOS = (
    ("graph_ms", "backend", "compile"),
    ("loop_ms", "backend", "compile"),
    ("peak_gb", "backend", "compile"),
    ("loop_ms", "convert", "stock"),
)

Results = dict[Case, dict[str, Figures]]


@contextmanager
def _hold(lock: Path, kind: int = fcntl.LOCK_EX) -> Iterator[None]:
    with lock.open("a") as file:
        fcntl.flock(file, kind)
        yield


def _work(case: Case, ways: list[str], lock: Path, parent: Connection) -> None:
    torch.set_num_threads(1)
    torch._inductor.config.compile_threads = min(4, os.cpu_count() or 1)
    start = time.monotonic()
    trials = {way: Trial(case, way) for way in ways}
    if ways[0] in _PAIRS[0]:
        with _hold(lock, fcntl.LOCK_SH):
            trials[ways[0]].search()
    for way, trial in reversed(trials.items()):  # Compiling need not wait for the GPU.
        trial.warm_up(_hold(lock))
        print(f"{case} {way}: ready after {time.monotonic() - start:.0f} s", file=sys.stderr)
    parent.send("ready")
    count = parent.recv()
    parent.send({way: trial.measure(count) for way, trial in trials.items()})
    parent.recv()  # A process that ends would disturb the next one's times.


def _receive(case: Case, child: Connection) -> Any:
    try:
        return child.recv()
    except EOFError:
        print(f"{case}: its process failed, or took too long", file=sys.stderr)
        return None


def _processes(case: Case, ways: list[str]) -> list[list[str]]:
    """The ways that each process runs. Inference is only timed compiled."""
    chosen = ([way for way in pair[not case.trains :] if way in ways] for pair in _PAIRS)
    return list(filter(None, chosen))


def _run(
    cases: list[Case], ways: list[str], lock: Path, patience: float
) -> Iterator[tuple[Case, str, Figures]]:
    context, deadline = multiprocessing.get_context("fork"), time.monotonic() + patience
    started, ready = [], []
    for case in cases:
        for chosen in _processes(case, ways):
            child, parent = context.Pipe()
            process = context.Process(target=_work, args=(case, chosen, lock, parent))
            process.start()
            parent.close()
            started.append((case, child, process))
    try:
        for case, child, process in started:
            if not child.poll(max(deadline - time.monotonic(), 0)):
                process.kill()
            if _receive(case, child):
                ready.append((case, child))
        for case, child in ready:
            child.send(3 if case.trains else 20)
            for way, figures in (_receive(case, child) or {}).items():
                yield case, way, figures
    finally:
        for *_, process in started:
            process.terminate()


def _print_ratios(results: Results) -> None:
    for measure, ours, theirs in _RATIOS:
        ratios = {
            case: getattr(ways[theirs], measure) / getattr(ways[ours], measure)
            for case, ways in results.items()
            if ours in ways and theirs in ways
        }
        if ratios:
            print(f"\n{measure}, {theirs} over {ours}:")
        for case, ratio in ratios.items():
            print(f"  {case!s:34}{ratio:.3f}")
        if trained := [ratio for case, ratio in ratios.items() if case.trains]:
            print(f"  {'geometric mean of training':34}{statistics.geometric_mean(trained):.3f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = ["training", "inference"]
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=_SIX)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes)
    parser.add_argument(
        "--csv", type=Path, default=Path(os.devnull), help="where to write the figures"
    )
    parser.add_argument(
        "--patience", type=float, default=3600, help="seconds allowed for compiling"
    )
    arguments = parser.parse_args()
    if torch.cuda.device_count() == 0:
        parser.error("PyTorch finds no GPU")
    cases = []
    for name in arguments.networks:
        batch = NETWORKS[name][1][0]
        if "training" in arguments.modes:
            cases.append(Case(name, True, batch))
        if "inference" in arguments.modes and name in _INFERRED:
            cases += [Case(name, False, 1), Case(name, False, batch)]
    cases.sort(key=lambda case: not case.trains)
    results: Results = {case: {} for case in cases}
    with tempfile.NamedTemporaryFile() as lock, arguments.csv.open("w", buffering=1) as file:
        print("network,mode,batch,way", *Figures._fields, sep=",", file=file)
        for case, way, figures in _run(cases, arguments.ways, Path(lock.name), arguments.patience):
            results[case][way] = figures
            print(*str(case).split(), way, *(f"{one:.3f}" for one in figures), sep=",", file=file)
            words = (f"{name} {figure:7.3f}" for name, figure in figures._asdict().items())
            print(f"{case!s:34}{way:9}", *words, flush=True)
    _print_ratios(results)
    timed = sum(len(chosen) for case in cases for chosen in _processes(case, arguments.ways))
    return int(sum(map(len, results.values())) != timed)


if __name__ == "__main__":
    sys.exit(main())
