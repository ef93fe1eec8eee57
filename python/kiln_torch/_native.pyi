from types import CodeType

def start(call_code: CodeType, mark: str, /) -> None:
    """Registers the operators. Call it once; native/scope.hpp explains the arguments."""

def device() -> str:
    """Where this build needs its tensors. PyTorch says "cuda" for AMD's GPUs too."""

def take_calls() -> list[tuple[str, str, str, int, str]]:
    """The operation, place, reason, number and first input of the calls since the last time."""

def plan_counts() -> tuple[int, int]:
    """How many plans the cache holds, and how many it has made."""

def run_slow_instances(runs: bool, /) -> bool:
    """For tests: whether to run what PyTorch would do far faster. Returns the old setting."""
