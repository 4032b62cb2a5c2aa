# Each target installs what it needs. `make help` lists them.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

DEMO_MODEL := HuggingFaceTB/SmolLM2-135M-Instruct
DEMO_FILE := .cache/SmolLM2-135M-Instruct-NVFP4.gguf
DEMO_PROMPT ?= Explain in a few sentences why the sky is blue.

PYTHON_TOOLS := .venv/installed
C_FILES = $(shell find include src tests examples bench -name '*.[ch]' -o -name '*.c[lu]' \
                  -o -name '*.hpp')

# `make lint TIDY_FILES=src/graph` has clang-tidy read only the paths that match.
TIDY_FILES ?= .

# How far its analyzer follows each function's paths. clang's own 225000 takes twice as long.
TIDY_STEPS ?= 75000

# $(call build_in,FOLDER,CMAKE OPTIONS[,TARGETS])
define build_in
	@cmake -B $(1) -G Ninja --log-level=WARNING $(2)
	@cmake --build $(1) --parallel $(JOBS) $(if $(3),--target $(3))
endef

INSTRUMENTED := -DINGOT_BUILD_TESTS=ON -DINGOT_PRECOMPILE_CUDA=OFF -DINGOT_INSTRUMENT
PYTEST := .venv/bin/python -m pytest -q

# What has threads of its own: the pool, async execution, the device and the server.
THREADED_C := test_pool test_async test_npu_faults test_npu_power test_npu_scheduling \
              test_tile_array
THREADED_PYTHON := $(addprefix tests/e2e/test_,serve_scheduling.py serve_http.py npu_device.py)

.PHONY: all demo test test-c test-sanitized test-arm test-python lint format bench bench-report \
        bench-onnx bench-opencl bench-npu bench-fixed bench-lowpower bench-tile bench-kernels \
        bench-serve test-soak test-install deb wheel runner install clean help checked-build arm-build llama-cpp \
        build-packages test-packages test-oclgrind test-slow test-calibration gpu-check cuda-traffic \
        sanitized-build test-faults test-races test-limits fuzz coverage record-interface
.NOTPARALLEL:

all: build-packages ## Build build/ingot, build/ingot-npud and the library
	$(call build_in,$(BUILD),)

demo: $(DEMO_FILE) ## Download a small model, quantize it to NVFP4 and ask it a question
	$(BUILD)/ingot run $(DEMO_FILE) -p "$$DEMO_PROMPT" -n 160 --temp 0 --repeat-penalty 1.1
export DEMO_PROMPT

test: test-c test-sanitized test-arm test-python ## Run every test

test-c: checked-build ## The C tests and the kernel harness
	ctest --test-dir $(BUILD) --output-on-failure --parallel $(JOBS)

test-sanitized: sanitized-build ## The same under ASan and UBSan
	ctest --test-dir $(BUILD)-sanitized --output-on-failure --parallel $(JOBS)

test-arm: arm-build ## The Arm kernels against their twins, emulated by qemu
	ctest --test-dir $(BUILD)-arm --verbose

test-python: checked-build runner $(PYTHON_TOOLS) llama-cpp ## The program against other implementations
	INGOT_BUILD=$(BUILD) $(PYTEST)

test-slow: checked-build $(PYTHON_TOOLS) llama-cpp ## The Python tests that take minutes
	INGOT_BUILD=$(BUILD) $(PYTEST) -m slow

test-faults: checked-build $(PYTHON_TOOLS) ## Fail each allocation and I/O call of 21 commands in turn
	INGOT_BUILD=$(BUILD) $(PYTEST) -s -m '' tests/e2e/test_failures.py
	$(call build_in,$(BUILD)-sanitized,$(INSTRUMENTED)=address,ingot-cli ingot-npud ingot_faulty cuda_emulator)
	INGOT_BUILD=$(BUILD)-sanitized $(PYTEST) -s -m '' -k once tests/e2e/test_failures.py

# Of the two tests left out, one needs the sandbox, and the other too many tokens.
test-races: export TSAN_OPTIONS = halt_on_error=1
test-races: test-packages $(PYTHON_TOOLS) ## The tests of what has threads, under ThreadSanitizer
	$(call build_in,$(BUILD)-races,$(INSTRUMENTED)=thread,ingot-cli $(THREADED_C))
	ctest --test-dir $(BUILD)-races --output-on-failure --tests-regex '$(subst $() ,|,$(THREADED_C))'
	INGOT_BUILD=$(BUILD)-races $(PYTEST) -k 'not sandboxed and not stream_that_is_not_read' $(THREADED_PYTHON)

test-limits: checked-build $(PYTHON_TOOLS) ## Time each refusal, and jobs of ten times the size; see docs/limits.md
	INGOT_BUILD=$(BUILD) INGOT_TIME_LIMITS=1 $(PYTEST) -m '' tests/e2e/test_limits.py
	.venv/bin/python bench/scaling.py --ingot $(BUILD)/ingot

fuzz: $(PYTHON_TOOLS) llama-cpp ## Fuzz every parser, or ONLY=TARGETS, for FUZZ_SECONDS=600 each
	@scripts/install_packages.sh instruments
	$(call build_in,$(BUILD)-fuzz,-DCMAKE_C_COMPILER=clang $(INSTRUMENTED)=fuzzer,ingot-cli fuzzer fuzz_replay)
	.venv/bin/python tests/fuzz/run.py $(BUILD)-fuzz $(ONLY) --seconds $(or $(FUZZ_SECONDS),600)

# In a profile's name, %c keeps the counters in the file, and %m gives each program its own.
# The tests left out need the CUDA kernels, which this build does not compile.
coverage: COUNTED := -DCMAKE_C_COMPILER=clang $(INSTRUMENTED)=coverage
coverage: PROFILE = LLVM_PROFILE_FILE=$(abspath $(1))/profiles/%c%m.profraw
coverage: $(PYTHON_TOOLS) llama-cpp ## The share of lines that the C and Python tests run
	@scripts/install_packages.sh instruments
	$(call build_in,$(BUILD)-coverage,$(COUNTED))
	$(call build_in,$(BUILD)-coverage/kernels,$(COUNTED) -DINGOT_KERNELS_ONLY=ON)
	@rm -rf $(BUILD)-coverage/profiles $(BUILD)-coverage/kernels/profiles
	$(call PROFILE,$(BUILD)-coverage/kernels) ctest --test-dir $(BUILD)-coverage/kernels --output-on-failure
	$(call PROFILE,$(BUILD)-coverage) ctest --test-dir $(BUILD)-coverage --output-on-failure --parallel $(JOBS)
	$(call PROFILE,$(BUILD)-coverage) INGOT_BUILD=$(BUILD)-coverage $(PYTEST) --ignore tests/e2e/test_cuda_build.py
	.venv/bin/python scripts/report_coverage.py $(BUILD)-coverage $(BUILD)-coverage/kernels

record-interface: checked-build $(PYTHON_TOOLS) ## Add new functions, members, flags and routes to the baseline
	.venv/bin/python scripts/check_interface.py $(BUILD) --record

test-calibration: checked-build $(PYTHON_TOOLS) llama-cpp ## The demo model's calibrated NVFP4 against llama.cpp's, in minutes
	@scripts/install_packages.sh bench
	INGOT_BUILD=$(BUILD) $(PYTEST) -s tests/e2e/long_calibration.py

test-soak: checked-build $(PYTHON_TOOLS) ## Ten minutes of 64 clients that come and go
	INGOT_BUILD=$(BUILD) $(PYTEST) -s tests/e2e/long_soak.py

test-install: deb wheel ## The .deb, the wheel and pip's own build, outside the checkout; in minutes
	INGOT_BUILD=$(BUILD) $(PYTEST) tests/e2e/long_install.py

test-oclgrind: checked-build ## The C tests in Oclgrind's simulator, which takes hours; ONLY=REGEX picks some
	oclgrind --data-races --check-api ctest --test-dir $(BUILD) --verbose --timeout 36000 \
	    --tests-regex '$(or $(ONLY),test_)' --output-log $(BUILD)/oclgrind.log
	! grep -E 'Kernel:|Oclgrind|OCLGRIND' $(BUILD)/oclgrind.log

lint: checked-build arm-build runner $(PYTHON_TOOLS) ## Formatting, linters, types, layers and freestanding kernels
	@clang-format --dry-run --Werror $(C_FILES)
	.venv/bin/ruff format --check --quiet .
	.venv/bin/ruff check --quiet .
	.venv/bin/mypy
	.venv/bin/python scripts/check_layers.py
	.venv/bin/python scripts/check_freestanding.py $(BUILD)/libingot_kernels.a
	.venv/bin/python scripts/check_freestanding.py $(BUILD)-arm/libingot_kernels.a
	.venv/bin/python scripts/run_clang_tidy.py $(BUILD) $(BUILD)-arm $(BUILD)-m4 --only '$(TIDY_FILES)' \
	    --steps $(TIDY_STEPS)

format: test-packages $(PYTHON_TOOLS) ## Format the C and the Python in place
	@clang-format -i $(C_FILES)
	.venv/bin/ruff format --quiet .

bench: all $(PYTHON_TOOLS) ## Time Ingot against LLAMA_CPP=BIN and IK_LLAMA_CPP=BIN; see docs/performance.md
	.venv/bin/python bench/compare.py --ingot $(BUILD)/ingot \
	    $(if $(LLAMA_CPP),--llama-cpp "$(LLAMA_CPP)") \
	    $(if $(IK_LLAMA_CPP),--ik-llama-cpp "$(IK_LLAMA_CPP)") \
	    $(if $(ISA),--isa "$(ISA)") $(if $(ONLY),--only "$(ONLY)") $(BENCH_FLAGS)
	.venv/bin/python bench/report.py

bench-report: $(PYTHON_TOOLS) ## Rewrite the tables and charts of docs/performance.md from bench/results
	.venv/bin/python bench/report.py

bench-serve: all $(PYTHON_TOOLS) ## Time the server against LLAMA_CPP=BIN's; see docs/server.md
	.venv/bin/python bench/serving.py --ingot $(BUILD)/ingot \
	    $(if $(LLAMA_CPP),--llama-cpp "$(LLAMA_CPP)") $(BENCH_FLAGS)

bench-onnx: all $(PYTHON_TOOLS) ## Time ONNX models against onnxruntime and OpenVINO; see docs/onnx.md
	.venv/bin/pip install --quiet --requirement bench/requirements.txt
	.venv/bin/python bench/onnx_latency.py --ingot $(BUILD)/ingot
	.venv/bin/python bench/onnx_accuracy.py --ingot $(BUILD)/ingot

bench-opencl: $(DEMO_FILE) $(PYTHON_TOOLS) ## Time the OpenCL backend against CLBlast and itself; see docs/gpu.md
	@scripts/install_packages.sh bench
	.venv/bin/python bench/opencl.py $(DEMO_FILE) --ingot $(BUILD)/ingot

gpu-check: checked-build $(PYTHON_TOOLS) ## Test and time CUDA on this machine's GPU, beside LLAMA_CPP=BIN; see docs/cuda.md
	@.venv/bin/python bench/gpu_check.py --build $(BUILD) \
	    $(if $(LLAMA_CPP),--llama-cpp "$(LLAMA_CPP)") $(BENCH_FLAGS)

cuda-traffic: checked-build $(PYTHON_TOOLS) ## Count a layer's launches and bytes on CUDA, fused and not; it needs no GPU
	@.venv/bin/python bench/cuda_traffic.py --build $(BUILD)

bench-npu: $(DEMO_FILE) $(PYTHON_TOOLS) ## Time the software NPU against the CPU backend; see docs/npu.md
	.venv/bin/python bench/npu.py $(DEMO_FILE) --ingot $(BUILD)/ingot $(BENCH_FLAGS)

bench-fixed: all $(PYTHON_TOOLS) ## Time the fixed-point target against onnxruntime; see docs/fixed-point.md
	.venv/bin/python bench/fixed_point.py --ingot $(BUILD)/ingot $(BENCH_FLAGS)

bench-lowpower: checked-build runner $(PYTHON_TOOLS) ## Measure low-power images on an emulated Cortex-M4; see docs/lowpower.md
	.venv/bin/python bench/lowpower.py --ingot $(BUILD)/ingot --firmware $(BUILD)-m4/firmware

bench-tile: $(DEMO_FILE) $(PYTHON_TOOLS) ## Compare the tile array with the vector NPU and the CPU; see docs/npu-designs.md
	.venv/bin/python bench/tile_array.py $(DEMO_FILE) --ingot $(BUILD)/ingot $(BENCH_FLAGS)

bench-kernels: checked-build ## Time each kernel on each instruction set
	$(BUILD)/tests/kernels/kernel_harness time

runner: ## Build the low-power runner for a Cortex-M4: build-m4/libingot_runner.a
	@scripts/install_packages.sh runner
	$(call build_in,$(BUILD)-m4,--toolchain cmake/cortex-m4.cmake -DINGOT_RUNNER_ONLY=ON \
	    -DINGOT_BUILD_TESTS=ON -DINGOT_WERROR=ON)

install: all ## Install the programs, the libraries, their headers and the manual under PREFIX
	cmake --install $(BUILD) --prefix "$(PREFIX)"
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then ldconfig; fi

deb: all ## Write dist/ingot_VERSION_ARCH.deb
	@scripts/install_packages.sh package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/package
	@mkdir -p dist && mv $(BUILD)/package/*.deb dist/

# auditwheel puts the libraries that the programs need into the wheel.
wheel: build-packages ## Write dist/ingot_runtime-VERSION-*.whl
	@scripts/install_packages.sh package
	python3 -m venv $(BUILD)-wheel/tools
	$(BUILD)-wheel/tools/bin/pip install --quiet auditwheel patchelf
	@rm -f $(BUILD)-wheel/*.whl
	$(BUILD)-wheel/tools/bin/pip wheel --no-deps --config-settings build-dir=$(BUILD)-wheel/cmake \
	    --wheel-dir $(BUILD)-wheel .
	PATH="$(abspath $(BUILD))-wheel/tools/bin:$$PATH" auditwheel repair --wheel-dir dist $(BUILD)-wheel/*.whl

clean: ## Remove the build folders; downloads in .cache and .venv stay
	rm -rf $(BUILD) $(addprefix $(BUILD)-,sanitized races fuzz coverage arm m4 wheel) dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s%s\n", $$1, $$2 }' Makefile

checked-build: test-packages
	$(call build_in,$(BUILD),-DINGOT_BUILD_TESTS=ON -DINGOT_WERROR=ON)

sanitized-build: test-packages
	$(call build_in,$(BUILD)-sanitized,$(INSTRUMENTED)=address)

arm-build: test-packages
	$(call build_in,$(BUILD)-arm,--toolchain cmake/aarch64.cmake -DINGOT_KERNELS_ONLY=ON \
	    -DINGOT_WERROR=ON)

build-packages:
	@scripts/install_packages.sh build

test-packages:
	@scripts/install_packages.sh test

$(DEMO_FILE): all
	@mkdir -p .cache
	$(BUILD)/ingot quantize $(DEMO_MODEL) $@ --type nvfp4

$(PYTHON_TOOLS): tests/requirements.txt | test-packages
	python3 -m venv .venv
	.venv/bin/pip install --quiet --no-compile --requirement $<
	@touch $@

llama-cpp: $(PYTHON_TOOLS)
	@scripts/get_llama_cpp.sh .cache/llama.cpp
