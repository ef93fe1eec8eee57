from types import CodeType

def start(call_code: CodeType, mark: str, /) -> None:
    """Registers the operators. Call it once; native/scope.hpp explains the arguments."""

def device() -> str:
    """Where this build needs its tensors. PyTorch says "cuda" for AMD's GPUs too."""

def operands_of(function: str, /) -> tuple[list[str], list[str]]:
    """The inputs and outputs of a function of the catalog. A ValueError if there is none."""

def take_calls() -> list[tuple[str, str, int, str, str]]:
    """The operation, place, number, reason and first input of the calls since the last time."""

def plan_counts() -> tuple[int, int]:
    """How many plans the cache holds, and how many it has made."""

def take_estimate() -> float:
    """The microseconds of this thread's calls on meta tensors since the last time."""

def run_slow_instances(runs: bool, /) -> None:
    """For tests: runs instances that PyTorch would leave far behind, as the host platform does."""
