"""The command line: `python3 -m bench.peers measure|compare`."""

import argparse
import os
import sys
from pathlib import Path

from .compare import compare
from .errors import PeersError
from .output import check_output
from .report import render
from .results import read_kiln, read_peers
from .suite import read_suite

# One core for the process that times cuDNN and eager PyTorch, and one to spare.
_RESERVED_CORES = 2
# Each process holds a CUDA context and a problem's operands in device memory.
_MOST_DEFAULT_JOBS = 16


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive integer, not '{text}'")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers")
    commands = parser.add_subparsers(required=True)

    measuring = commands.add_parser("measure", help="time the peers on every line of the suites")
    measuring.set_defaults(run=_measure)
    measuring.add_argument("suites", metavar="SUITE", type=Path, nargs="+")
    measuring.add_argument("--csv", metavar="FILE", type=Path, required=True)
    measuring.add_argument(
        "--jobs",
        metavar="N",
        type=positive,
        default=max(1, min((os.cpu_count() or 1) - _RESERVED_CORES, _MOST_DEFAULT_JOBS)),
        help="processes that run torch.compile (default: %(default)s)",
    )

    comparing = commands.add_parser("compare", help="set Kiln's times against the best peer's")
    comparing.set_defaults(run=_compare)
    comparing.add_argument("kiln", metavar="KILN.csv", type=Path)
    comparing.add_argument("peers", metavar="PEERS.csv", type=Path)
    comparing.add_argument("--markdown", action="store_true", help="print Markdown tables")
    return parser


def _measure(arguments: argparse.Namespace) -> int:
    lines = [line for path in arguments.suites for line in read_suite(path)]
    check_output(arguments.csv, arguments.suites)
    try:
        from .measure import measure  # Imported late, so that only this command needs PyTorch.
    except ModuleNotFoundError as error:
        raise PeersError(f"measuring needs PyTorch with CUDA: {error}") from error
    failures = measure(lines, arguments.csv, arguments.jobs)
    return 1 if failures else 0


def _compare(arguments: argparse.Namespace) -> int:
    comparison = compare(read_kiln(arguments.kiln), read_peers(arguments.peers))
    print(render(comparison, markdown=arguments.markdown))
    for fault in comparison.faults:
        print(fault, file=sys.stderr)
    return 1 if comparison.faults else 0


def run(arguments: argparse.Namespace) -> int:
    """Returns 0 when every line has its figures, 1 when some do not, 2 for a wrong call."""
    try:
        return int(arguments.run(arguments))
    except (PeersError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def main(argv: list[str] | None = None) -> int:
    return run(_parser().parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
