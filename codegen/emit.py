"""Writes instances, dispatch tables, tile tests and the list of sources for CMake."""

import traceback
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from codegen.document import CatalogError
from codegen.expand import Instance
from codegen.library import Library, Operation
from codegen.sampling import sample
from codegen.selection import Selection
from codegen.steps import Function
from codegen.targets import ANY_DTYPE, TARGETS

# Lists what the last run wrote, so that files are removed only if the generator made them.
RECEIPT = "written.txt"


def _render(library: Library, template: str, variables: Mapping[str, object]) -> str:
    try:
        return library.environment.get_template(template).render(variables)
    except jinja2.TemplateError as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames if ".j2" in frame.filename]
        path, line = places[-1] if places else (template, 1)
        raise CatalogError(Path(path), line or 1, f"{error.message}; fix the template") from error


def _source_path(instance: Instance) -> str:
    return f"{instance.entry.operation.name}/{instance.name}.hip"


def _table(
    library: Library, operation: Operation, instances: list[Instance], selection: Selection
) -> str:
    rows = defaultdict(list)
    # Those for one type mostly win, and a plan that meets them first can dismiss the rest sooner.
    for instance in sorted(instances, key=lambda each: each.signature == ANY_DTYPE):
        rows[tuple(instance.types.values()), instance.entry.ranks].append(instance)
    tunings = [item for item in selection.tunings if item.instance.startswith(f"{operation.name}_")]
    variables = {"operation": operation, "rows": rows, "tunings": tunings}
    return _render(library, "common/table.c.j2", variables)


def _tile_tests(instances: list[Instance]) -> str:
    return "".join(
        f"{' '.join(line.split())} --instance {instance.name}\n"
        for instance in instances
        for line in instance.entry.template.tests.render(instance.variables()).splitlines()
        if line.strip()
    )


def generate(
    library: Library, functions: Sequence[Function], instances: list[Instance], selection: Selection
) -> dict[str, str]:
    """The text of each generated file, under its relative path."""
    files = {
        _source_path(instance): _render(library, "common/instance.j2", instance.variables())
        for instance in instances
    }
    for name, operation in library.operations.items():
        own = [instance for instance in instances if instance.entry.operation is operation]
        files[f"{name}/{name}_table.c"] = _table(library, operation, own, selection)
        files[f"{name}/tile_tests.txt"] = _tile_tests(own)
    files["functions.c"] = _render(library, "common/functions.c.j2", {"functions": functions})
    sampled = {instance.name for instance in sample(instances)}
    files["manifest.cmake"] = _render(
        library,
        "common/manifest.cmake.j2",
        {
            "operations": list(library.operations),
            "sources": {_source_path(instance): instance for instance in instances},
            "unsampled": [_source_path(each) for each in instances if each.name not in sampled],
            "targets": [TARGETS[name] for name in selection.targets],
        },
    )
    return files


def emit(files: dict[str, str], folder: Path) -> None:
    """Leaves unchanged files untouched, so that the build recompiles only what changed."""
    receipt = folder / RECEIPT
    if receipt.exists():
        for stale in set(receipt.read_text(encoding="utf-8").splitlines()) - set(files):
            (folder / stale).unlink(missing_ok=True)
    files[RECEIPT] = "".join(f"{name}\n" for name in sorted(files))
    for name, text in files.items():
        path = folder / name
        content = text.encode()
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
