"""Times cuDNN and PyTorch on Kiln's suites, and compares kiln-bench's results with theirs."""
