# The benchmarks. CORPUS is a folder of 16 kHz speech; docs/speed.md uses 81 minutes of it.
.PHONY: bench bench-wide bench-sound bench-peers

PEERS ?= $(HOME)/.cache/bwekit-peers
BENCH := $(BUILD)/bench
KALDI_PREFIX := $(PEERS)/kaldi
IN_BENCH = cd $(BENCH) && export PATH="$(abspath $(BUILD))/bin:$$PATH" PEERS="$(PEERS)" && set -f &&

bench: $(BENCH)/data $(BENCH)/kaldi_full.so $(ISAS:%=$(BENCH)/peak-%)
	$(IN_BENCH) "$(PEERS)"/python/bin/python -B $(abspath tests/bench/against_peers.py) $(ONLY)

bench-wide: $(BENCH)/data
	$(IN_BENCH) python3 -B $(abspath tests/bench/wide.py) $(ONLY)

# CORPUS holds a folder for each of SETS. ONLY has patterns of rows, CODER is the layer's coder, and
# SOUND keeps the audio and the scores between runs. See docs/sound.md.
SETS ?= libri-test ocean-test an4-test
CODER ?= data/models/layer300.pvq
SOUND ?= $(BENCH)/sound
bench-sound: all
	@test -d "$(CORPUS)" || { echo "Set CORPUS to the folder that holds $(SETS)."; exit 2; }
	@scripts/setup bench-sound
	@PEERS="$(PEERS)" tests/bench/setup sound
	@set -f; PATH="$(abspath $(BUILD))/bin:$$PATH" "$(PEERS)"/sound/bin/python -B tests/bench/sound.py \
	    --corpus "$(CORPUS)" --work "$(SOUND)" --coder "$(CODER)" --sets $(SETS) --rows $(ONLY)

bench-peers:
	scripts/setup bench
	PEERS="$(PEERS)" tests/bench/setup

$(BENCH)/data: all
	@test -d "$(CORPUS)" || { echo "Set CORPUS to a folder of 16 kHz speech."; exit 2; }
	PATH="$(abspath $(BUILD))/bin:$$PATH" tests/bench/prepare "$(CORPUS)" $(BENCH)

$(BENCH)/peak-%: $(BUILD)/obj/tests/bench/peak.%.o
	@mkdir -p $(@D)
	$(LINK)

$(BENCH)/kaldi_full.so: tests/bench/kaldi_full.cc | bench-peers
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O3 -fopenmp -shared -fPIC -w -DNDEBUG -DKALDI_DOUBLEPRECISION=0 \
	    -DHAVE_OPENBLAS -DOPENFST_VER=10804 -I$(KALDI_PREFIX)/include/kaldi -I$(KALDI_PREFIX)/include -o $@ $< \
	    -L$(KALDI_PREFIX)/lib -Wl,-rpath,$(KALDI_PREFIX)/lib -lkaldi-gmm -lkaldi-matrix -lkaldi-base

# Each end of a call with the shipped models, on the demo speech.
.PHONY: bench-live
bench-live: $(BENCH)/live
	sox -V1 -D data/demo/train/*/* -t s16 -r 8000 $(BENCH)/narrow.raw
	sox -V1 -D data/demo/train/*/* -t s16 -r 16000 $(BENCH)/wide.raw
	$< data/models/wideband.model data/models/layer300.pvq $(BENCH)/narrow.raw $(BENCH)/wide.raw
$(BENCH)/live: $(BUILD)/obj/tests/bench/live.o $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK)
