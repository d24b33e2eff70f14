# Everyday goals, on top of CMake. `make help` lists them; docs/building.md says more.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test soak test-networks test-sanitizers test-threads test-apps fuzz lint format docs compare compare-apps sweep install package clean help

# $(call build,FOLDER,CMAKE FLAGS,TARGETS)
define build
@cmake -S . -B $1 $(if $(wildcard $1/CMakeCache.txt),,$(GENERATOR)) --log-level=WARNING $2 $(CMAKE_FLAGS)
@cmake --build $1 --parallel $(JOBS) --target $3
endef

GENERATOR = $$(command -v ninja >/dev/null && echo -GNinja)
comma = ,
CHECKED = -DCMAKE_BUILD_TYPE=Develop -DTERN_FRONTS=standard
CTEST = ctest --output-on-failure --no-tests=error --progress --test-dir

all: ## build the libraries and programs
	@tools/install-packages build
	$(call build,$(BUILD),,all)

demo: all ## build and run an example on 4 ranks
	$(BUILD)/bin/mpicc -O2 examples/heat.c -o $(BUILD)/heat -lm
	$(BUILD)/bin/mpiexec -n 4 $(BUILD)/heat

test: ## run the C tests and the tests of the commands
	@tools/install-packages build test
	$(call build,$(BUILD),,all tests)
	$(CTEST) $(BUILD)
	pytest --build=$(BUILD) tests

test-networks: ## run the C tests again over TCP, libfabric and made-up hosts
	@tools/install-packages build test
	$(call build,$(BUILD),,all tests)
	TERN_TRANSPORTS=tcp $(CTEST) $(BUILD) -L mpi
	TERN_TRANSPORTS=ofi $(CTEST) $(BUILD) -L mpi
	TERN_FAKE_HOSTS=2,1 $(CTEST) $(BUILD) -L mpi

test-sanitizers: ## run the C tests under AddressSanitizer and UndefinedBehaviorSanitizer
	@tools/install-packages build test
	$(call build,$(BUILD)-address,$(CHECKED) -DTERN_SANITIZE=address$(comma)undefined,tests)
	$(CTEST) $(BUILD)-address

test-threads: ## run the C tests that start threads under ThreadSanitizer
	@tools/install-packages build test
	$(call build,$(BUILD)-thread,$(CHECKED) -DTERN_SANITIZE=thread,tests)
	$(CTEST) $(BUILD)-thread -L threads

soak: ## run checked traffic across test hosts for 20 minutes, with stops and outages (needs root)
	@tools/install-packages build test
	$(call build,$(BUILD),,all test_soak_soak)
	python3 tests/soak/soak.py --build $(BUILD)

test-apps: all ## run packaged applications under their own MPI and under Tern; options go in APPS="--help"
	@tools/install-packages apps
	python3 -m tests.apps --build $(BUILD) --work $(BUILD)/apps $(APPS)

fuzz: ## run each fuzzer briefly, from a fixed seed
	@tools/install-packages build fuzz
	$(call build,$(BUILD)-fuzz,$(CHECKED) -DCMAKE_C_COMPILER=clang -DTERN_SANITIZE=address$(comma)undefined$(comma)fuzzer-no-link,fuzzers)
	@tools/fuzz $(BUILD)-fuzz

lint: ## check the format, the layering, and what clang-tidy, ruff and mypy find
	@tools/install-packages build lint
	$(call build,$(BUILD),,tern_generated)
	@tools/lint $(BUILD) $(JOBS)

format: ## format the C and Python sources
	git ls-files -z '*.c' '*.h' | xargs -0 clang-format -i
	ruff format

docs: ## rewrite the table of docs/settings.md
	$(call build,$(BUILD),,tern)
	python3 tools/settings_page.py $(BUILD)

compare: all ## time Tern beside other MPI libraries; options go in COMPARE="--help"
	@tools/install-packages compare
	python3 -m bench.compare --build $(BUILD) $(COMPARE)

compare-apps: all ## time LAMMPS, GROMACS and NWChem under their own MPI and under Tern
	@tools/install-packages apps
	python3 -m bench.applications --build $(BUILD) $(COMPARE)

sweep: all ## look for slow corners over many calls and sizes; options go in SWEEP="--help"
	@tools/install-packages compare
	python3 -m bench.sweep --build $(BUILD) $(SWEEP)

install: all ## install in PREFIX
	cmake --install $(BUILD) --prefix $(PREFIX)

package: all ## make a .deb and a relocatable tarball in the build folder
	@tools/install-packages package
	@tools/package $(BUILD)

clean: ## remove the build folders
	rm -rf $(BUILD) $(BUILD)-address $(BUILD)-thread $(BUILD)-fuzz

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18
