# The models that bwekit ships. They learn from each utterance's own upper band, with x taken from
# its lower band as each channel delivers it.
#   make [-j] [TRAIN=dir TEST=dir] [OUT=dir] [any setting below]

# The script `channel` beside this file defines these.
CHANNELS = clean g711 gsm telephone-gsm
# Options for the tools.
MLP =
PVQ =

SETTINGS = CHANNELS MLP PVQ
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk
ifdef RECIPE

features: $(foreach set,train test,$(CHANNELS:%=work/$(set).%.feat))
results: channels.tsv
	align < $<

work/%.clean.feat: work/%.corpus
	$(call extract,mfcc-extract -q)
# The stem is SET.CHANNEL.
work/%.feat: work/$$(basename $$*).corpus work/$$(basename $$*).clean.feat $(RECIPE)/channel
	from-corpus $< $(RECIPE)/channel $(subst .,,$(suffix $*)) "$$PWD/work/$*.audio"
	mfcc-extract -q -x work/$*.audio | feat-copy -q -x - -o $@ $(word 2,$^)
	rm -r work/$*.audio

TRAINING = $(CHANNELS:%=work/train.%.feat)
blind.model: $(TRAINING) work/CHANNELS.setting work/MLP.setting
	mlp-train -q $(MLP) -o $@ $(TRAINING)
layer300.pvq: $(TRAINING) work/CHANNELS.setting work/PVQ.setting
	pvq-train -q -b 6 $(PVQ) -o $@ $(TRAINING)

work/%.score: work/test.%.feat blind.model layer300.pvq
	{ printf 'channel\t$*\n'; bwe-predict -q -m blind.model $< | eval-pg $< | facts blind_; \
	  pvq-encode -q -c layer300.pvq $< | pvq-decode -q -c layer300.pvq -x $< | eval-pg $< | facts coded_; } $(KEEP)
channels.tsv: $(CHANNELS:%=work/%.score)
	tabulate 'channel blind_pg_db blind_dcep_db coded_dcep_db' $^ $(KEEP)
endif
