# `make` builds the library and the tools into $(BUILD). docs/architecture.md lists the other targets.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

.DELETE_ON_ERROR:
.SUFFIXES:
.PHONY: all setup demo clean
all:

# Each step prints one short line: with V=1 its command instead, and with -s nothing.
ifneq ($(V),1)
STEP = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-5s %s\n' $1 $(patsubst $(BUILD)/%,%,$@);)
endif

# In `make -j setup demo`, everything waits for the packages.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))

AUDIO_PACKAGES := sndfile libmpg123 soxr
AUDIO_TOOLS := mfcc-extract lsf-extract bwe-synth eval-audio
AUDIO_CFLAGS = $$($(PKG_CONFIG) --cflags $(AUDIO_PACKAGES))
AUDIO_LIBS = $$($(PKG_CONFIG) --libs $(AUDIO_PACKAGES))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wno-missing-field-initializers
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Isrc -Itools
# Only the kernels fuse multiplies with adds, so all else rounds alike on every machine.
COMPILE = $(call STEP,CC) $(CC) $(LANGUAGE) $(WARNINGS) -pthread -fPIC -fno-semantic-interposition \
          -fno-math-errno -ftree-vectorize -ffp-contract=off -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(call STEP,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o %.ld,$^) $(filter %.a,$^) $(LIBS) $(LDLIBS) -lm

ISAS := base $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m | sed s/$$/-/)),avx2 avx512)
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512dq -mavx512bw -mavx512vl

KERNEL_SOURCES := $(wildcard src/kernels/*.isa.c src/kernels/*/*.isa.c)
LIBRARY_SOURCES := $(filter-out $(KERNEL_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o) \
                   $(foreach isa,$(ISAS),$(KERNEL_SOURCES:%.isa.c=$(BUILD)/obj/%.$(isa).o))
# A file with a dash in its name is the main of that tool. The other files there are shared code.
TOOL_FOLDERS := tools tools/cli tools/eval tools/inspect tools/train
MAINS := $(wildcard $(TOOL_FOLDERS:=/*-*.c))
CLI_SOURCES := $(filter-out $(MAINS) tools/cli/cluster_%,$(wildcard $(TOOL_FOLDERS:=/*.c)))
TOOLS := $(sort $(basename $(notdir $(MAINS))))
LIBRARY := $(BUILD)/libbwekit.a
# Raise the number whenever a release breaks programs that were linked with the last one.
SONAME := libbwekit.so.0
SHARED_LIBRARY := $(BUILD)/$(SONAME)
PROGRAMS := $(TOOLS:%=$(BUILD)/bin/%)

all: $(LIBRARY) $(SHARED_LIBRARY) $(PROGRAMS) $(BUILD)/share/bwekit

setup:
	scripts/setup $(filter-out setup,$(MAKECMDGOALS))

$(BUILD)/obj/%.o: %.c | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(COMPILE) $(AUDIO_CFLAGS) -c -o $@ $<

define KERNEL_RULE
$$(BUILD)/obj/%.$1.o: %.isa.c | $$(AFTER_SETUP)
	@mkdir -p $$(@D)
	$$(COMPILE) -ffp-contract=fast -DBWE_TARGET_$1 $$(ISA_FLAGS_$1) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call KERNEL_RULE,$(isa))))

$(LIBRARY): $(LIBRARY_OBJECTS)
$(BUILD)/libcli.a: $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)
$(LIBRARY) $(BUILD)/libcli.a:
	@rm -f $@
	$(call STEP,AR) $(AR) qcs $@ $^

# The shared library exports what the public headers declare, except audio.h, and holds only the code
# that those names need. So it needs no audio library, which -z defs checks.
$(BUILD)/exports.ld: $(filter-out %/audio.h,$(wildcard include/bwekit/*.h)) | $(AFTER_SETUP)
	@mkdir -p $(@D)
	$(call STEP,GEN) names=$$(cat $^ | $(CC) -Iinclude -E -P - | grep -v '^static' | \
	    grep -o '\<bwe_[a-z0-9_]*[[(]' | tr -d '[(' | sort -u) && \
	    { printf 'EXTERN(%s)\n' $$names; echo 'VERSION { { global:'; printf '%s;\n' $$names; echo 'local: *; }; }'; } >$@
$(SHARED_LIBRARY): private LIBS += -shared -Wl,-soname,$(SONAME),-z,defs
$(SHARED_LIBRARY): $(BUILD)/exports.ld $(LIBRARY)
	$(LINK)

$(AUDIO_TOOLS:%=$(BUILD)/bin/%): LIBS += $(AUDIO_LIBS)
$(foreach main,$(MAINS:.c=),$(eval $(BUILD)/bin/$(notdir $(main)): $(BUILD)/obj/$(main).o))
$(PROGRAMS): $(BUILD)/libcli.a $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)

MPICC ?= mpicc
CLUSTER := $(if $(filter 1,$(MPI)),mpi,none)
CLUSTER_PROGRAMS := $(filter $(addprefix %/,lbg-train gmm-train hmm-train),$(PROGRAMS))
$(filter-out $(CLUSTER_PROGRAMS),$(PROGRAMS)): $(BUILD)/obj/tools/cli/cluster_none.o
$(CLUSTER_PROGRAMS): $(BUILD)/obj/tools/cli/cluster_$(CLUSTER).o $(BUILD)/with-$(CLUSTER)
ifeq ($(CLUSTER),mpi)
$(CLUSTER_PROGRAMS) $(BUILD)/obj/tools/cli/cluster_mpi.o: private override CC := $(MPICC)
endif

# Makes a change of MPI= link again.
$(BUILD)/with-$(CLUSTER):
	@mkdir -p $(@D) && rm -f $(BUILD)/with-* && touch $@

# bwe-synth and the recipes find their data from the place of the tools, here as in an installed tree.
$(BUILD)/share/bwekit:
	@mkdir -p $(@D)
	$(call STEP,LN) ln -sfnr data $@

demo: all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" scripts/demo data $(BUILD)/demo

# data/models/fs1016.cb is committed. This makes it again from its table.
.PHONY: fs1016
fs1016: $(BUILD)/scalar-codebook
	$< 8000 data/models/fs1016.cb <data/fs1016.txt
$(BUILD)/scalar-codebook: $(BUILD)/obj/tools/tables/scalar-codebook.o $(LIBRARY)
	$(LINK)

clean:
	rm -rf $(BUILD)

include install.mk tests/tests.mk tests/fuzz/fuzz.mk tests/bench/bench.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
