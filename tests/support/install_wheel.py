"""install_wheel.py PLATFORM FOLDER: builds kiln_torch's wheel, and installs it in FOLDER/site.

The wheel links the library of the build under test, so no kernel is compiled again.
"""

import os
import shutil
import sys
from pathlib import Path
from subprocess import check_call

SKIPPED = 77

platform, folder = sys.argv[1], Path(sys.argv[2])
prefix, wheels, site = folder / "prefix", folder / "dist", folder / "site"
for stale in (wheels, site):
    shutil.rmtree(stale, ignore_errors=True)

try:
    import scikit_build_core  # noqa: F401
    import torch
except ModuleNotFoundError as error:
    print(f"{error.name} is not installed; -DKILN_TORCH_PYTHON=... names a Python for these tests.")
    sys.exit(SKIPPED)
if not {"host": True, "nvidia": torch.version.cuda, "amd": torch.version.hip}[platform]:
    print(f"PyTorch {torch.__version__} is not for the {platform} platform.")
    sys.exit(SKIPPED)

cmake, build = os.environ["KILN_CMAKE"], os.environ["KILN_BUILD_DIR"]
check_call([cmake, "--install", build, "--prefix", prefix])
pip = [sys.executable, "-m", "pip"]
offline = ["--no-deps", "--no-index"]
settings = [f"build-dir={folder / 'build'}", f"cmake.define.KILN_PREFIX={prefix}"]
options = [f"--config-settings={setting}" for setting in settings]
check_call([*pip, "wheel", *offline, "--no-build-isolation", *options, "--wheel-dir", wheels, "."])
check_call([*pip, "install", *offline, "--target", site, *wheels.glob("*.whl")])
check_call([site / "bin/kiln-bench", "list", "pool-fwd"])
