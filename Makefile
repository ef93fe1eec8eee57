# The short way in: `make test` or `make bench`. CMake does the work; see docs/building.md.
#
#   PRESET=...        a CMake preset; by default the GPU's, or `host` if there is none
#   CMAKE_FLAGS=...   more for the configure step, such as -DKILN_DTYPES=f16
#   SUITES=...        for `make survey`, which tests, tunes and reports on a new card; all by default

export PATH := $(CURDIR)/.venv/bin:$(PATH)

ifndef PRESET
DETECTED := $(shell sh cmake/detect-gpu.sh)
PRESET := $(word 1,$(DETECTED))
TARGETS := $(word 2,$(DETECTED))
endif
JOBS ?= $(shell nproc)

ifeq ($(filter host%,$(PRESET)),)
PROBLEM ?= batchnorm-bwd --dtype f16 --layout nhwc --shape 128,512,28,28
else
PROBLEM ?= batchnorm-bwd --dtype f16 --layout nhwc --shape 8,128,14,14
NOTICE := Running on the host platform, which checks the GPU kernels on the CPU: times are not a GPU's.
endif

.PHONY: build test bench survey configure tools
build: configure
	cmake --build --preset $(PRESET)

test: build
	ctest --preset $(PRESET) --parallel $(if $(NOTICE),$(JOBS),1)

bench: configure
	cmake --build --preset $(PRESET) --target kiln-bench
	$(if $(NOTICE),@echo "$(NOTICE)")
	build/$(PRESET)/bin/kiln-bench $(PROBLEM)

survey: build
	sh bench/survey.sh build/$(PRESET) $(SUITES)

configure: tools
	cmake --preset $(PRESET) -DPython3_EXECUTABLE="$$(command -v python3)" \
		$(if $(TARGETS),-DKILN_TARGETS=$(TARGETS)) $(CMAKE_FLAGS)

tools:
	@sh cmake/provide-tools.sh
