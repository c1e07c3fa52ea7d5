# `make fuzz` runs libFuzzer on each parser in turn. FUZZ chooses parsers, and FUZZ_SECONDS is the
# time for each. What it learns stays in $(BUILD)/fuzz/corpus, and findings in $(BUILD)/fuzz.
.PHONY: fuzz fuzz-harnesses

FUZZ_FORMATS := feat raw text npy htk ark scp
FUZZ ?= $(FUZZ_FORMATS) bits container pair checkpoint list audio
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang
FUZZ_DIR = $(abspath $(BUILD))/fuzz

fuzz: $(FUZZ:%=fuzz/%)

fuzz-harnesses: all
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) CFLAGS="$(SANITIZE) -fsanitize=fuzzer-no-link" \
	    $(patsubst %,$(BUILD)/fuzz/harness/%,features bits container pair checkpoint list audio)
	PATH=$(abspath $(BUILD))/bin:$$PATH tests/fuzz/seed $(FUZZ_DIR)
	PATH=$(abspath $(BUILD))/bin:$$PATH tests/fuzz/seed-training $(FUZZ_DIR)

$(BUILD)/harness/%: LIBS += $(AUDIO_LIBS) -fsanitize=fuzzer
$(BUILD)/harness/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/harness.o \
                    $(BUILD)/obj/tests/fuzz/models.o $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

fuzz/%: fuzz-harnesses
	cd $(FUZZ_DIR)/room/files && FUZZ_FORMAT=$* \
	    $(FUZZ_DIR)/harness/$(if $(filter $*,$(FUZZ_FORMATS)),features,$*) \
	    -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=16384 -verbosity=0 \
	    -print_funcs=0 -print_final_stats=1 -artifact_prefix=$(FUZZ_DIR)/$*- $(FUZZ_DIR)/corpus/$* </dev/null
