"""The command line: `python3 -m bench.networks list|sample|rank`."""

import argparse
import sys
from pathlib import Path

from ..peers.__main__ import positive, run
from ..peers.compare import compare
from ..peers.errors import PeersError
from ..peers.results import read_kiln, read_peers
from ..peers.suite import read_suite
from .layers import problems
from .rank import rank
from .sample import draw


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m bench.networks")
    commands = parser.add_subparsers(required=True)

    listing = commands.add_parser("list", help="print the networks' distinct problems as a suite")
    listing.set_defaults(run=_list)

    sampling = commands.add_parser("sample", help="print a uniform sample of a suite's lines")
    sampling.set_defaults(run=_sample)
    sampling.add_argument("suite", metavar="SUITE", type=Path)
    sampling.add_argument("--count", metavar="N", type=positive, default=300)
    sampling.add_argument("--seed", metavar="N", type=int, required=True)
    sampling.add_argument(
        "--exclude",
        metavar="SUITE",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        help="draw no problem of these suites, in any type",
    )

    ranking = commands.add_parser("rank", help="order measured lines by the time that they lose")
    ranking.set_defaults(run=_rank)
    ranking.add_argument("kiln", metavar="KILN.csv", type=Path)
    ranking.add_argument("peers", metavar="PEERS.csv", type=Path)
    ranking.add_argument("--top", metavar="N", type=positive, default=20, help="lines in a table")
    ranking.add_argument("--relative", action="store_true", help="order by ratio, not difference")
    return parser


def _list(_: argparse.Namespace) -> int:
    try:
        from .zoo import networks  # Imported late, so that only this command needs PyTorch.
    except ModuleNotFoundError as error:
        raise PeersError(f"listing needs PyTorch, torchvision and timm: {error}") from error
    sources: dict[str, str] = {}
    for name, layers in networks():
        for layer in layers:
            for problem in problems(layer):
                sources.setdefault(problem, name)
    for problem, name in sorted(sources.items()):
        print(f"{problem}  # {name}")
    return 0


def _sample(arguments: argparse.Namespace) -> int:
    population = [line.problem for line in read_suite(arguments.suite)]
    excluded = [line.problem for path in arguments.exclude for line in read_suite(path)]
    sample = draw(population, arguments.count, arguments.seed, excluded)
    print(f"# A uniform sample of {arguments.count} problems, with the seed {arguments.seed}.")
    print(*sample, sep="\n")
    return 0


def _rank(arguments: argparse.Namespace) -> int:
    comparison = compare(read_kiln(arguments.kiln), read_peers(arguments.peers))
    pairs = [pair for suite in comparison.suites.values() for pair in suite.pairs]
    if pairs:
        print(*rank(pairs, arguments.top, arguments.relative), sep="\n")
    for fault in comparison.faults:
        print(fault, file=sys.stderr)
    return 1 if comparison.faults else 0


def main(argv: list[str] | None = None) -> int:
    return run(_parser().parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
