# A narrowband core codec with a layer for the upper band, against wideband Opus, at true bit rates.
#   make [-j] [TIMIT=dir | [TRAIN=dir-or-list] TEST=dir-or-list] [OUT=dir] [any setting below]
# Both ends take x from the core's decoded speech, so they predict from the same signal.

# The script `codec` beside this file defines these two. The rates are those asked for, in bit/s.
CORE = opus-nb
RIVAL = opus-wb
RATES = $(rates_$(CORE))
RIVAL_RATES = 7000 8000 9000 10000 12000 14000
# A coder that exists, and the bits a frame of those to train, on the core at TRAIN_RATE. A packet
# holds whole bytes, so 8 bits cost no more than 6. With TEST alone, nothing is trained.
CODER = $(DATA)/models/layer300.pvq
BITS = 8
TRAIN_RATE = $(firstword $(RATES))
# Options for the tools that train. At 8 bits, ten cepstra of the upper band score better than five.
MFCC = -n 15+10
PVQ =
# A further measure: a command that takes the two directories, and prints a table of one row.
MEASURE =

rates_opus-nb = 7000 8000 10000 12000
rates_amr-nb = 5900 7400 12200
rates_gsm = 13000

POINTS = $(CORE) / $(RIVAL) / $(RATES) / $(RIVAL_RATES) / $(BITS)
TRAINING = $(CORE) $(TRAIN_RATE) $(MFCC) / $(PVQ)
SETTINGS = POINTS TRAINING CODER MEASURE
TIMIT_TEST = core-test
PLOTS = quality
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk

# common.mk wants both sets, so TEST alone stands for both. A test set is never trained on.
ifneq ($(TEST),)
ifeq ($(or $(TRAIN),$(TEST)),$(TEST))
TRAIN := $(TEST)
override BITS :=
endif
endif

ifdef RECIPE
$(if $(RATES),,$(error Give RATES= for the core $(CORE)))
export PATH := $(RECIPE):$(CURDIR)/work:$(PATH)

# A point is CODEC_RATE, or CODEC_RATE_EXTENSION. Its speech is in the directory audio/POINT.
extensions := blind layer $(BITS:%=trained%)
points := $(foreach rate,$(RATES),$(CORE)_$(rate) $(extensions:%=$(CORE)_$(rate)_%)) \
          $(RIVAL_RATES:%=$(RIVAL)_%)
field = $(word $1,$(subst _, ,$2))
core_of = $(call field,1,$1)_$(call field,2,$1)

features: work/test.feat $(if $(BITS),work/train.feat)
results: report.html
	$(call finish,quality.tsv)

# Debian's libopus-dev is needed for this alone.
work/opus-pcm: $(RECIPE)/opus-pcm.c
	$(CC) -O2 -o $@ $< $$(pkg-config --cflags --libs opus)
codecs := $(RECIPE)/codec $(RECIPE)/transcode $(if $(filter opus-%,$(CORE) $(RIVAL)),work/opus-pcm)

speech_test = audio/original
speech_train = work/original
work/%.feat: work/%.corpus $(RECIPE)/copy-corpus
	copy-corpus $< "$$PWD/$(speech_$*)"
	mfcc-extract -q -o $@ $(speech_$*)

# The core's decoded speech, and a record of the bit rate that it took.
work/%.core: work/test.feat $(codecs)
	transcode $(subst _, ,$*) audio/original audio/$* $(KEEP)

# $(call both_bands,OPTIONS,ORIGINAL,DECODED) gives frames with y from the one and x from the other.
both_bands = mfcc-extract -q $1 $2 | feat-copy -q -x <(mfcc-extract -q -x $1 $3)
work/training: work/train.feat $(codecs) work/TRAINING.setting
	transcode $(CORE) $(TRAIN_RATE) work/original work/decoded >/dev/null
	$(call both_bands,$(MFCC),work/original,work/decoded) $(KEEP)
	rm -r work/decoded

trained%.pvq: work/training
	pvq-train -q -b $* $(PVQ) -o $@ $<
# A relative path may be meant from either side of make -C.
coder := $(if $(filter /%,$(CODER)),$(CODER),$(firstword $(wildcard $(RECIPE)/$(CODER)) $(CALLER)/$(CODER)))
layer.pvq: $(coder) work/CODER.setting
	cp $< $@

# A packet of 20 ms has room for the layer's frames at their longest, as in examples/opus_call.c.
PACKET_BITS = awk -F'\t' '$$1 ~ /^(most_)?bits_per_frame$$/ { bits = $$2 } $$1 == "hop_ms" { hop = $$2 } \
              END { printf "layer_bits\t%d\n", bits * (int(20 / hop) + (20 % hop > 0)) }'

# The sender, and then the receiver, which reads only the coder, its bits and the decoded core.
work/%.bits: work/$$(call core_of,$$*).core $$(call field,3,$$*).pvq
	$(call both_bands,-m $(word 2,$^),audio/original,audio/$(call core_of,$*)) | \
	    pvq-encode -q -c $(word 2,$^) -o $@
work/%.widened: work/%.bits
	rm -rf audio/$*
	bwe-synth -q -c $(call field,3,$*).pvq -y $< -o audio/$*/ audio/$(call core_of,$*)
	bwe-info $(call field,3,$*).pvq | $(PACKET_BITS) $(KEEP)
work/%_blind.widened: work/%.core
	rm -rf audio/$*_blind
	bwe-synth -q -o audio/$*_blind/ audio/$*
	touch $@

# The layer fills whole bytes in each packet.
TOTAL = awk -F'\t' '{ print; fact[$$1] = $$2 } END { bits = fact["layer_bits"] + 0; \
        printf "layer_bits\t%d\nkbit_s\t%.2f\n", bits, (fact["core_bit_rate"] + 400 * int((bits + 7) / 8)) / 1000 }'
work/%.score: work/$$(call core_of,$$*).core $$(if $$(call field,3,$$*),work/$$*.widened) work/MEASURE.setting
	{ printf 'scheme\t%s\nasked\t%s\n' $(call field,1,$*)$(addprefix +,$(call field,3,$*)) $(call field,2,$*); \
	  cat $(filter-out %.setting,$^) | $(TOTAL); \
	  eval-audio -D 0 audio/original audio/$* | facts; \
	  $(if $(MEASURE),$(MEASURE) audio/original audio/$* | facts | sed 'p; s/\t.*//; s/^/measure\t/';) } $(KEEP)

quality.tsv: $(points:%=work/%.score) work/POINTS.setting
	tabulate "scheme asked layer_bits kbit_s lsd lower_db upper_db sibilant_db$$(sed -n 's/^measure\t/ /p' $< | tr -d '\n')" \
	    $(filter %.score,$^) | { read -r header; echo "$$header"; sort -s -k1,1; } $(KEEP)
quality.svg: quality.tsv

notes.txt: work/test.feat $(if $(BITS),work/train.feat) $(codecs) work/POINTS.setting
	{ echo "test: $$(sed -n 2p work/test.corpus)"; \
	  $(if $(BITS),echo "train: $$(sed -n 2p work/train.corpus)";) \
	  $(if $(filter work/opus-pcm,$^),echo "libopus $$(pkg-config --modversion opus)";) \
	  echo "The speech of each row is in $$PWD/audio"; } $(KEEP)
report.html: quality.tsv notes.txt $(call plots,$(PLOTS))
endif
