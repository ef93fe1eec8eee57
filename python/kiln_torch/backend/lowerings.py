"""Tells Inductor beforehand that it is to call Kiln's operators as they are.

It would find that out at the first use of each. But it then writes out the call's arguments with
all that they came from, in a time that doubles with every residual block before them.
"""

from functools import cache

import torch
from torch._inductor import lowering
from torch._library.utils import get_layout_constraint_tag, lookup_op


@cache
def register() -> None:
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith("kiln::"):
            operator = lookup_op(name)
            tag = get_layout_constraint_tag(operator)
            lowering.make_fallback(operator, lowering.tag_to_layout_constraint(tag), warn=False)
