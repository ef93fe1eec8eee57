"""An operation's operands, from which the library's, the bench's and a binding's tables follow."""

from dataclasses import dataclass

from codegen.document import Value, read_document

TRAITS = ("optional", "updated", "undescribed", "never_ignored")


@dataclass(frozen=True)
class Operand:
    name: str  # of its field in both public structs
    number: str  # the C constant by which the runtime and the kernels know it
    is_output: bool
    traits: frozenset[str]
    over: tuple[str, ...]  # the numbers of the inputs that it may be written over

    @property
    def is_never_ignored(self) -> bool:
        """Whether a run refuses a buffer for it where the descriptor has no tensor."""
        is_expected = self.is_output and self.traits & {"optional", "undescribed"} == {"optional"}
        return is_expected or "never_ignored" in self.traits


@dataclass(frozen=True)
class Operands:
    structs: str  # the public ones' names, less `_desc` and `_buffers`
    header: str  # that has the numbers
    members: tuple[Operand, ...]  # the inputs first


def _read_operand(name: str, value: Value, inputs: dict[str, Operand] | None) -> Operand:
    """An output is given the inputs."""
    fields = value.mapping(("number", "is", *(["over"] if inputs else [])), ["number"])
    traits = fields["is"].alternatives() if "is" in fields else []
    known = inputs or {}
    over = fields["over"].alternatives() if "over" in fields else []
    return Operand(
        name=name,
        number=fields["number"].text(),
        is_output=inputs is not None,
        traits=frozenset(item.word(TRAITS) for item in traits),
        over=tuple(known[item.word(known)].number for item in over),
    )


def read_operands(value: Value) -> Operands:
    """`value` is a mapping, or the path of a file that several operations share."""
    if not value.is_mapping():
        value = read_document(value.path.parent / value.text(), "the list of operands")
    keys = ("structs", "header", "inputs", "outputs")
    fields = value.mapping(keys, keys)
    inputs = {
        name: _read_operand(name, item, None) for name, item in fields["inputs"].mapping().items()
    }
    outputs = [
        _read_operand(name, item, inputs) for name, item in fields["outputs"].mapping().items()
    ]
    return Operands(fields["structs"].text(), fields["header"].text(), (*inputs.values(), *outputs))
