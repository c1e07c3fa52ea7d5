# The tests and the linters. The top Makefile includes this.
.PHONY: test test-unit test-cli test-sanitized unit-programs check-corpus check-cluster \
        check-portable check-races coverage lint format

UNIT_SOURCES := $(wildcard tests/unit/*/test_*.c)
UNIT_TESTS := $(addprefix $(BUILD)/tests/,$(basename $(notdir $(UNIT_SOURCES))))
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
BATS = BUILD=$(abspath $(BUILD)) CC="$(CC)" bats --print-output-on-failure

$(UNIT_TESTS): LIBS += $(AUDIO_LIBS) $$($(PKG_CONFIG) --libs cmocka)
$(foreach main,$(UNIT_SOURCES:.c=),$(eval $(BUILD)/tests/$(notdir $(main)): $(BUILD)/obj/$(main).o))
$(UNIT_TESTS): $(BUILD)/obj/tests/unit/support.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

# This one counts what the library allocates.
$(BUILD)/tests/test_live: LIBS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

unit-programs: $(UNIT_TESTS)

# The tests take all the cores, unless -j says otherwise.
test: | $(AFTER_SETUP)
	$(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) --output-sync --no-print-directory \
	    test-sanitized test-cli test-unit

# `make run-test_NAME` runs one unit test, and `make test-cli ONLY=NAME` one file of tests/cli.
test-unit: $(UNIT_TESTS:$(BUILD)/tests/%=run-%)
run-%: $(BUILD)/tests/%
	$(EMULATOR) $<

test-cli: $(addprefix cli/,$(or $(ONLY),$(basename $(notdir $(wildcard tests/cli/*.bats)))))
cli/%: all
	$(BATS) tests/cli/$*.bats

test-sanitized: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZE)" test-unit

check-corpus: all
	@test -d "$(SPEECH)/libri-train" || \
	    { echo "Set SPEECH to the folder that holds libri-train, libri-test, ocean-test and an4-test."; exit 2; }
	SPEECH=$(abspath $(SPEECH)) $(BATS) tests/corpus/$(ONLY:=.bats)

check-cluster: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/mpi MPI=1 all
	BUILD=$(abspath $(BUILD))/mpi bats --print-output-on-failure tests/cluster/$(ONLY:=.bats)

# The tools' tests, less those that trace system calls, limit memory, or build something.
PLAIN_CLI_TESTS = bats --print-output-on-failure --filter-tags '!native' \
                  $(filter-out %/install.bats %/manual.bats %/recipes.bats %/opus-layer.bats,$(wildcard tests/cli/*.bats))
ARM := aarch64-linux-gnu

check-portable: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/clang CC=clang CFLAGS="-O2 -Werror" test-unit test-cli
	$(MAKE) BUILD=$(BUILD)/arm CC=$(ARM)-gcc AR=$(ARM)-ar PKG_CONFIG="env PKG_CONFIG_LIBDIR=/usr/lib/$(ARM)/pkgconfig pkg-config" \
	    CFLAGS="-O2 -Werror" EMULATOR=qemu-aarch64 all test-unit
	mkdir -p $(BUILD)/arm/emulated/bin
	for tool in $(TOOLS); do \
	    printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$$@"\n' $(abspath $(BUILD))/arm/bin/$$tool | \
	        install /dev/stdin $(BUILD)/arm/emulated/bin/$$tool; \
	done
	BUILD=$(abspath $(BUILD))/arm/emulated $(PLAIN_CLI_TESTS)

check-races: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/races CFLAGS="-O1 -g1 -fsanitize=thread" all test-unit
	BUILD=$(abspath $(BUILD))/races OMP_NUM_THREADS=4 TSAN_OPTIONS=atexit_sleep_ms=0 \
	    $(PLAIN_CLI_TESTS)

coverage: | $(AFTER_SETUP)
	$(MAKE) BUILD=$(BUILD)/coverage CFLAGS="-O1 --coverage -fprofile-update=atomic" all test-unit
	BUILD=$(abspath $(BUILD))/coverage $(PLAIN_CLI_TESTS)
	gcovr --filter src/ --fail-under-line 90 $(BUILD)/coverage

C_FILES = $(shell find include src tools tests recipes $(wildcard examples) -name '*.[ch]')

SHELL_FILES = $(shell grep -rlIE '^\#!/bin/(ba)?sh' $(wildcard .ci) scripts recipes tests) \
              $(wildcard recipes/*/*.bash tests/*.bash tests/*/*.bash tests/*/*.bats)

format:
	@clang-format -i $(C_FILES) tests/bench/*.cc

# `make tidy/src/io/input.c` checks one file.
tidy/%:
	clang-tidy --quiet $* -- $(LANGUAGE) $(WARNINGS) $(AUDIO_CFLAGS) $(TIDY_FLAGS)
tidy/examples/opus_call.c tidy/recipes/opus-layer/opus-pcm.c: TIDY_FLAGS = $$($(PKG_CONFIG) --cflags opus | sed 's/-I/-isystem /g')
tidy/tools/cli/cluster_mpi.c: TIDY_FLAGS = $$($(PKG_CONFIG) --cflags mpi-c | sed 's/-I/-isystem /g')

lint: $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
	clang-format --dry-run --Werror $(C_FILES) tests/bench/*.cc
	shellcheck $(SHELL_FILES)
	ruff check -q tests && ruff format -q --check tests
	mypy --cache-dir $(BUILD)/mypy tests/bench

# Against other toolkits' programs. SAMPLES may name a folder of real files, in htk/ and kaldi/.
.PHONY: check-interop
SPTK ?= /usr/libexec/sptk/bin
check-interop: all
	@test -x "$(KALDI)/copy-feats" -a -x "$(SPTK)/vq" || \
	    { echo "Set KALDI and SPTK to the folders that hold copy-feats and SPTK 3's vq."; exit 2; }
	KALDI=$(abspath $(KALDI)) SPTK=$(abspath $(SPTK)) SAMPLES=$(abspath $(SAMPLES)) \
	    $(BATS) tests/interop/$(ONLY:=.bats)
