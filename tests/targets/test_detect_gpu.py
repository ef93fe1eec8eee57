"""`make` builds for the GPU that its programs will get. The vendors' tools are stand-ins here."""

import shutil

from tests.support.project import ROOT, FolderTest, run

NVIDIA = {"GPU-aa11": "8.6", "GPU-bb22": "9.0", "GPU-cc33": "7.5"}
AMD = ("gfx1100", "gfx942", "gfx908", "gfx950")
BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


class Machine(FolderTest):
    def setUp(self):
        super().setUp()
        for tool in ("sh", "awk", "sed", "grep", "dirname"):
            (self.folder / tool).symlink_to(shutil.which(tool))

    def install(self, name, script=""):
        self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def detect(self, **variables):
        variables["ROCM_PATH"] = self.folder / "rocm"
        settings = [f"{name}={value}" for name, value in variables.items()]
        done = run(
            "env", "-i", f"PATH={self.folder}", *settings, "sh", ROOT / "cmake/detect-gpu.sh"
        )
        self.message = done.stderr
        return self.succeed(done).strip()


class Nvidia(Machine):
    def setUp(self):
        super().setUp()
        self.install("nvcc")
        self.install(
            "nvidia-smi",
            f"case $1 in *=uuid) printf '%s\\n' {' '.join(NVIDIA)} ;;\n"
            f"*=compute_cap) printf '%s\\n' {' '.join(NVIDIA.values())} ;; esac",
        )

    def test_indices_and_uuids(self):
        self.assertEqual(self.detect(**BY_BUS), "nvidia sm_86")
        self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES="1,0", **BY_BUS), "nvidia sm_90")
        self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES="GPU-bb,GPU-aa11"), "nvidia sm_90")

    def test_an_open_choice_builds_for_all(self):
        self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES="1"), "nvidia sm_90,sm_86")
        self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES="MIG-12"), "nvidia sm_86,sm_90")

    def test_hidden(self):
        for value in ("", "-1", "3", "7,0", "NoDevFiles", "GPU-dd"):
            self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES=value), "host", value)

    def test_unknown_chip(self):
        self.assertEqual(self.detect(CUDA_VISIBLE_DEVICES="2", **BY_BUS), "host")
        self.assertIn("sm_75 GPU, which Kiln has no kernels for", self.message)

    def test_no_compiler(self):
        (self.folder / "nvcc").unlink()
        self.assertEqual(self.detect(**BY_BUS), "host")
        self.assertIn("sm_86 GPU, but nvcc is not on the PATH", self.message)

    def test_no_driver(self):
        self.install("nvidia-smi", "echo 'NVIDIA-SMI has failed: error 9.0'; exit 9")
        self.assertEqual(self.detect(), "host")


class Amd(Machine):
    def setUp(self):
        super().setUp()
        self.install("rocm_agent_enumerator", f"printf '%s\\n' gfx000 {' '.join(AMD)}")

    def test_each_variable(self):
        self.assertEqual(self.detect(), "amd gfx1100")
        for runtime in ("ROCR", "HIP", "CUDA"):
            name = f"{runtime}_VISIBLE_DEVICES"
            self.assertEqual(self.detect(**{name: "3,1"}), "amd gfx950")
            for value in ("", "-1", "4"):
                self.assertEqual(self.detect(**{name: value}), "host", (name, value))

    def test_variables_together(self):
        both = {"HIP_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "0"}
        self.assertEqual(self.detect(**both), "amd gfx942")
        self.assertEqual(self.detect(ROCR_VISIBLE_DEVICES="1, 3", **both), "amd gfx950")
        self.assertEqual(self.detect(ROCR_VISIBLE_DEVICES="1", **both), "host")

    def test_an_open_choice_builds_for_all(self):
        self.assertEqual(self.detect(ROCR_VISIBLE_DEVICES="GPU-1f"), "amd gfx1100,gfx942,gfx950")

    def test_unknown_chip(self):
        self.assertEqual(self.detect(HIP_VISIBLE_DEVICES="2"), "host")
        self.assertIn("gfx908 GPU, which Kiln has no kernels for", self.message)

    def test_rocm_is_not_on_the_path(self):
        tools = self.folder / "rocm/bin"
        tools.mkdir(parents=True)
        (self.folder / "rocm_agent_enumerator").rename(tools / "rocm_agent_enumerator")
        self.assertEqual(self.detect(), "host")
        self.assertIn(f"gfx1100 GPU, but {tools} is not on the PATH", self.message)
