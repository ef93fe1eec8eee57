"""Ways to check a whole catalog without compiling every instance for every target."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from codegen.expand import Instance
from codegen.targets import TARGETS

MAIN_TARGETS = ("gfx942", "sm_90")


def template_of(instance: Instance) -> str:
    return f"{instance.entry.operation.name}/{instance.entry.template.name}"


def _traits(instance: Instance) -> set[tuple[str, str]]:
    words = [str(value) for value in instance.settings.values() if not isinstance(value, int)]
    return {(target, word) for target in instance.targets for word in (instance.signature, *words)}


def _cover(traits: dict[str, set[tuple[str, str]]]) -> Iterator[str]:
    """Names that together have every trait: each time, the one that adds most."""
    while any(traits.values()):
        name = max(traits, key=lambda name: len(traits[name]))
        yield name
        traits = {other: own - traits[name] for other, own in traits.items()}


def sample(instances: list[Instance]) -> list[Instance]:
    """On each target, few instances that cover each template with each of its types and words."""
    templates: dict[str, dict[str, set[tuple[str, str]]]] = defaultdict(dict)
    for instance in instances:
        templates[template_of(instance)][instance.name] = _traits(instance)
    kept = {name for traits in templates.values() for name in _cover(traits)}
    return [instance for instance in instances if instance.name in kept]


def thin(instances: list[Instance]) -> list[Instance]:
    """Each tuning in one of its types, and each template in all of them. The types take turns."""
    tunings = defaultdict(list)
    for instance in instances:
        settings = tuple(map(str, instance.settings.values()))
        tunings[template_of(instance), settings, instance.targets].append(instance)
    uses: Counter[tuple[str, str]] = Counter()
    kept = set()

    def uses_of(instance: Instance) -> int:
        return uses[template_of(instance), instance.signature]

    def keep(instance: Instance) -> None:
        uses[template_of(instance), instance.signature] += 1
        kept.add(instance.name)

    for alike in tunings.values():
        keep(min(alike, key=uses_of))
    for instance in instances:
        if uses_of(instance) == 0:
            keep(instance)
    return [instance for instance in instances if instance.name in kept]


def spread(instances: list[Instance]) -> list[Instance]:
    """Each instance for its main target, and each template for every target.

    The other targets take different instances of the template, so that more of its forms are seen.
    """
    candidates = defaultdict(list)
    for instance in instances:
        for target in instance.targets:
            candidates[template_of(instance), target].append(instance.name)
    turns = {target: turn for turn, target in enumerate(TARGETS)}
    chosen = {
        (names[turns[target] % len(names)], target) for (_, target), names in candidates.items()
    }
    kept = []
    for instance in instances:
        skipped = tuple(
            target
            for target in instance.targets
            if target not in MAIN_TARGETS and (instance.name, target) not in chosen
        )
        kept.append(replace(instance, skipped_targets=skipped[: len(instance.targets) - 1]))
    return kept
