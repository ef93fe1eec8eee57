"""The generator's command line."""

import argparse
import gc
import sys
from pathlib import Path

from codegen.catalog import read_catalog
from codegen.document import CatalogError
from codegen.emit import emit, generate
from codegen.expand import expand
from codegen.library import check_texts, read_library
from codegen.selection import Selection, SelectionError, select
from codegen.targets import PLATFORMS
from codegen.tunings import read_tunings

ROOT = Path(__file__).resolve().parent.parent


def words(text: str) -> tuple[str, ...]:
    """Splits a list as CMake or a person writes it."""
    return tuple(text.lower().replace(";", " ").replace(",", " ").split())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m codegen", description=__doc__)
    add = parser.add_argument
    add("--catalog", type=Path, default=ROOT / "instances.yaml", help="default: instances.yaml")
    add("--templates", type=Path, default=ROOT / "templates", help="default: templates/")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--check", action="store_true", help="validate, and write nothing")
    action.add_argument("--output", type=Path, metavar="DIR", help="generate into DIR")
    add("--platform", choices=PLATFORMS, default="host")
    add("--targets", type=words, default=(), help="chips to generate for")
    add("--operations", type=words, default=(), help="keep only these operations")
    add("--dtypes", type=words, default=(), help="keep only instances whose first type is here")
    add("--instances", type=words, default=(), help="keep only names that match these globs")
    add("--sample", action="store_true", help="keep a few instances of each template and target")
    add("--thin", action="store_true", help="keep each tuning in one of its types")
    add("--spread", action="store_true", help="compile most instances for one target only")
    add("--tunings", type=Path, nargs="*", default=[], help="tuning files to compile in")
    add("--winners", type=Path, nargs="*", default=[], help="keep only these files' winners")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    gc.disable()  # almost nothing is freed before the end
    try:
        library = read_library(arguments.templates)
        catalog = read_catalog(arguments.catalog, library)
        instances = expand(catalog.entries)
        if arguments.check:
            check_texts(library, (entry.template for entry in catalog.entries))
            print(f"{arguments.catalog}: {len(instances)} instances")
            return 0
        winners = frozenset(tuning.instance for tuning in read_tunings(arguments.winners))
        selection = Selection(
            platform=arguments.platform,
            targets=arguments.targets,
            operations=arguments.operations,
            dtypes=arguments.dtypes,
            patterns=arguments.instances,
            sample=arguments.sample,
            thin=arguments.thin,
            spread=arguments.spread,
            tunings=tuple(read_tunings([*arguments.winners, *arguments.tunings])),
            winners=winners if arguments.winners else None,
        )
        selected = select(instances, selection, library)
        emit(generate(library, catalog.functions, selected, selection), arguments.output)
    except (CatalogError, SelectionError) as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"{error.filename}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
