# The benchmarks. CORPUS is a folder of 16 kHz speech; docs/speed.md uses 81 minutes of it.
.PHONY: bench bench-wide bench-peers

PEERS ?= $(HOME)/.cache/bwekit-peers
BENCH := $(BUILD)/bench
KALDI_PREFIX := $(PEERS)/kaldi
IN_BENCH = cd $(BENCH) && export PATH="$(abspath $(BUILD))/bin:$$PATH" PEERS="$(PEERS)" &&

bench: $(BENCH)/data $(BENCH)/kaldi_full.so $(ISAS:%=$(BENCH)/peak-%)
	$(IN_BENCH) "$(PEERS)"/python/bin/python -B $(abspath tests/bench/against_peers.py) $(ONLY)

bench-wide: $(BENCH)/data
	$(IN_BENCH) python3 -B $(abspath tests/bench/wide.py) $(ONLY)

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
