from types import CodeType

def start(call_code: CodeType, mark: str, /) -> None:
    """Registers the operators. Call it once; native/scope.hpp explains the arguments."""

def device() -> str:
    """Where this build needs its tensors. PyTorch says "cuda" for AMD's GPUs too."""

def take_calls() -> list[tuple[str, str, int, str, str]]:
    """The operation, place, number, reason and first input of the calls since the last time."""

def plan_counts() -> tuple[int, int]:
    """How many plans the cache holds, and how many it has made."""

def is_too_slow(instance: str, /) -> bool:
    """Whether PyTorch's own kernels would be far faster, so that the instance is not to be run."""

def run_slow_instances(runs: bool, /) -> None:
    """For tests: runs them all the same. That is the default on the host platform."""
