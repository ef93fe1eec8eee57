"""A kernel's listing as a graph of basic blocks, and its loops."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

LABEL = re.compile(r"<(L\d+)>:$")
LAST_IN_BLOCK = ("s_branch", "s_cbranch", "s_endpgm", "s_setpc")


class Instruction(NamedTuple):
    name: str
    operands: str
    address: str


@dataclass(eq=False)
class Block:
    instructions: list[Instruction] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list, repr=False)
    predecessors: list["Block"] = field(default_factory=list, repr=False)


def _split(lines: Iterable[str]) -> tuple[list[Block], dict[str, Block]]:
    blocks = [Block()]
    labelled = {}
    for line in lines:
        code, _, comment = line.partition("//")
        name, _, operands = code.strip().partition(" ")
        if not comment and (label := LABEL.search(line)):
            blocks.append(Block())
            labelled[label[1]] = blocks[-1]
        elif name:
            address = comment.partition(":")[0].strip().lstrip("0")
            blocks[-1].instructions.append(Instruction(name, operands, address))
            if name.startswith(LAST_IN_BLOCK):
                blocks.append(Block())
    return blocks, labelled


def reach(starts: Iterable[Block], neighbours: Callable[[Block], Iterable[Block]]) -> set[Block]:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        found = set(neighbours(waiting.pop())) - reached
        reached |= found
        waiting += found
    return reached


def read_blocks(lines: Iterable[str]) -> list[Block]:
    """From `llvm-objdump --symbolize-operands`: the blocks that can run, in the listing's order."""
    blocks, labelled = _split(lines)
    for index, block in enumerate(blocks):
        last = block.instructions[-1] if block.instructions else Instruction("", "", "")
        if last.name.startswith(("s_branch", "s_cbranch")):
            block.successors.append(labelled[last.operands])
        if last.name.startswith("s_setpc"):  # a far jump, which for all we know leads anywhere
            block.successors += blocks[1:]
        elif not last.name.startswith(("s_branch", "s_endpgm")):
            block.successors += blocks[index + 1 : index + 2]
    live = reach(blocks[:1], lambda block: block.successors)
    for block in live:
        for successor in block.successors:
            successor.predecessors.append(block)
    return [block for block in blocks if block in live]


def _back_edges(entry: Block) -> dict[Block, list[Block]]:
    """For each loop's head, the blocks that return to it."""
    tails: dict[Block, list[Block]] = {}
    seen = {entry}
    path = {entry: iter(entry.successors)}
    while path:
        block = next(reversed(path))
        successor = next(path[block], None)
        if successor is None:
            del path[block]
        elif successor in path:
            tails.setdefault(successor, []).append(block)
        elif successor not in seen:
            seen.add(successor)
            path[successor] = iter(successor.successors)
    return tails


def _body(head: Block, tails: list[Block]) -> set[Block]:
    returning = reach(tails, lambda block: [] if block is head else block.predecessors)
    return reach([head], lambda block: returning.intersection(block.successors))


class Loop(NamedTuple):
    """Its instructions on all its paths."""

    own: list[Instruction]
    nested: list[Instruction]  # those of the loops inside it


def loops(blocks: Sequence[Block]) -> list[Loop]:
    def listing(chosen: set[Block]) -> list[Instruction]:
        return [each for block in blocks if block in chosen for each in block.instructions]

    bodies = [_body(head, tails) for head, tails in _back_edges(blocks[0]).items()]
    taken: set[Block] = set()
    found = []
    for body in sorted(bodies, key=len):
        found.append(Loop(listing(body - taken), listing(body & taken)))
        taken |= body
    return found
