"""For each operation, a function that reads the flags and returns the peers by name.

The peer named "compile" is a plain function; the timer passes it through torch.compile. A peer
may have several forms, named "PEER, FORM", of which the fastest counts.
"""

from collections.abc import Callable

from ..errors import ProblemError
from ..flags import Flags
from ..peer import Peer
from . import (
    batchnorm_bwd,
    batchnorm_fwd,
    batchnorm_infer,
    conv,
    elementwise,
    norms,
    pool_bwd,
    pool_fwd,
)

_OPERATIONS: dict[str, Callable[[Flags], dict[str, Peer]]] = {
    "batchnorm-bwd": batchnorm_bwd.peers,
    "batchnorm-fwd": batchnorm_fwd.peers,
    "batchnorm-infer": batchnorm_infer.peers,
    "conv-bwd-data": conv.backward_data,
    "conv-bwd-weight": conv.backward_weight,
    "conv-fwd": conv.forward,
    "elementwise": elementwise.peers,
    "groupnorm-bwd": norms.group_backward,
    "groupnorm-fwd": norms.group_forward,
    "layernorm-bwd": norms.layer_backward,
    "layernorm-fwd": norms.layer_forward,
    "pool-bwd": pool_bwd.peers,
    "pool-fwd": pool_fwd.peers,
}


def peers_for(problem: str) -> dict[str, Peer]:
    """Describes the peers of one problem line, without touching the GPU."""
    flags = Flags(problem)
    if flags.operation not in _OPERATIONS:
        known = ", ".join(_OPERATIONS)
        raise ProblemError(f"no peers for the operation '{flags.operation}', only for {known}")
    peers = _OPERATIONS[flags.operation](flags)
    flags.finish()
    return peers
