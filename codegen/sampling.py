"""Ways to check a whole catalog without compiling every instance for every target."""

from dataclasses import replace

from codegen.expand import Instance


def sample(instances: list[Instance]) -> list[Instance]:
    """On each target, few instances that cover each template with each of its types and words."""
    covered: set[tuple[str, str, str]] = set()
    kept = []
    for instance in instances:
        words = [str(value) for value in instance.settings.values() if not isinstance(value, int)]
        traits = {
            (instance.entry.template.path, target, word)
            for target in instance.targets
            for word in (instance.signature, *words)
        }
        if not traits <= covered:
            covered |= traits
            kept.append(instance)
    return kept


def spread(instances: list[Instance]) -> list[Instance]:
    """Each instance for one of its targets in turn, and for any that still lack its template."""
    covered: set[tuple[str, str]] = set()
    kept = []
    for number, instance in enumerate(instances):
        template = instance.entry.template.path
        turn = instance.targets[number % len(instance.targets)]
        targets = tuple(
            name for name in instance.targets if name == turn or (template, name) not in covered
        )
        covered |= {(template, name) for name in targets}
        kept.append(replace(instance, targets=targets))
    return kept
