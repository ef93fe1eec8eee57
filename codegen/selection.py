"""Build filters: which of the catalog's instances one build holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from codegen.document import quote, suggest
from codegen.expand import Instance
from codegen.library import Library
from codegen.sampling import sample, spread, thin
from codegen.targets import ANY_DTYPE, DTYPES, TARGETS
from codegen.tunings import Tuning


class SelectionError(Exception):
    """A filter names something that does not exist."""


@dataclass(frozen=True)
class Selection:
    """An empty filter keeps everything."""

    platform: str
    targets: tuple[str, ...]
    operations: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    sample: bool = False
    thin: bool = False
    spread: bool = False
    tunings: tuple[Tuning, ...] = ()  # to compile in
    winners: frozenset[str] | None = None  # with the general instances, the only ones to keep


def _check_words(kind: str, words: Iterable[str], choices: Collection[str]) -> None:
    for word in words:
        if word not in choices:
            raise SelectionError(f"unknown {kind} {quote(word)}; {suggest(word, choices)}")


def _check_targets(selection: Selection) -> None:
    is_host = selection.platform == "host"
    known = [name for name in TARGETS if is_host or TARGETS[name].vendor == selection.platform]
    _check_words(f"{selection.platform} target", selection.targets, known)
    if not selection.targets or (is_host and len(selection.targets) > 1):
        count = "exactly" if is_host else "at least"
        raise SelectionError(f"give {count} one target of: {', '.join(known)}")


def _is_wanted(instance: Instance, winners: frozenset[str] | None) -> bool:
    return winners is None or instance.name in winners or instance.entry.template.name == "general"


def select(instances: list[Instance], selection: Selection, library: Library) -> list[Instance]:
    operations = [name.replace("-", "_") for name in selection.operations]
    _check_targets(selection)
    _check_words("operation", operations, library.operations)
    _check_words("dtype", selection.dtypes, DTYPES)
    for name in operations:  # the list grows, so children's children are met too
        operations += set(library.operations[name].children) - set(operations)

    kept = []
    for instance in instances:
        targets = tuple(name for name in instance.targets if name in selection.targets)
        first_type = next(iter(instance.types.values()))
        if (
            targets
            and _is_wanted(instance, selection.winners)
            and selection.platform in instance.entry.template.platforms
            and (not operations or instance.entry.operation.name in operations)
            and (not selection.dtypes or first_type.name in (*selection.dtypes, ANY_DTYPE))
            and any(fnmatchcase(instance.name, glob) for glob in selection.patterns or ["*"])
        ):
            kept.append(replace(instance, targets=targets))
    for glob in selection.patterns:
        if not any(fnmatchcase(instance.name, glob) for instance in kept):
            raise SelectionError(
                f"no instance of this build matches {quote(glob)}; "
                "check the other filters, or widen it with '*'"
            )
    kept = sample(kept) if selection.sample else kept
    kept = thin(kept) if selection.thin else kept
    return spread(kept) if selection.spread else kept
