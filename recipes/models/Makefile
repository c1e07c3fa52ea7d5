# The models that bwekit ships. They learn from each utterance's own upper band, with x taken from
# its lower band as each channel delivers it.
#   make [-j] [TRAIN=dir TEST=dir] [MUSIC=dir] [OUT=dir] [any setting below]

# The file channels.bash defines these. All three models are tested on them, and blind.model and
# layer300.pvq are trained on them.
CHANNELS = clean g711 gsm telephone-gsm
# wideband.model is trained on the speech as it is, and on what the script `augment` makes for each
# of these. With none, it is not made.
AUGMENTED = clean-1 clean-2 g711 gsm telephone-gsm amr opus room hiss clipped cut-off
# The full path of a directory of music, from which wideband.model learns what is not speech.
MUSIC =
# Options for the tools.
WIDEBAND = -n 176,160,144 -i 8
MLP =
PVQ =

SETTINGS = CHANNELS AUGMENTED MUSIC WIDEBAND MLP PVQ
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk
ifdef RECIPE

TRAINING = $(CHANNELS:%=work/train.%.feat)
MORE_VOICES = $(AUGMENTED:%=work/augmented.%.feat)
OVER_SOUNDS = $(foreach n,1 2 3,work/augmented.background-$n.feat)
BLIND_MODELS = blind.model $(if $(AUGMENTED),wideband.model)

features: $(TRAINING) $(MORE_VOICES) $(CHANNELS:%=work/test.%.feat)
results: channels.tsv
	align < $<

work/%.clean.feat: work/%.corpus
	$(call extract,mfcc-extract -q)
# The stem is SET.CHANNEL.
work/%.feat: work/$$(basename $$*).corpus work/$$(basename $$*).clean.feat $(RECIPE)/channel $(RECIPE)/channels.bash
	from-corpus $< $(RECIPE)/channel $(subst .,,$(suffix $*)) "$$PWD/work/$*.audio"
	mfcc-extract -q -x work/$*.audio | feat-copy -q -x - -o $@ $(word 2,$^)
	rm -r work/$*.audio
$(OVER_SOUNDS): work/non-speech.x
$(MORE_VOICES) $(OVER_SOUNDS): work/augmented.%.feat: work/train.corpus $(RECIPE)/augment $(RECIPE)/channels.bash
	BACKGROUND="$$PWD/work/non-speech.x.audio" from-corpus $< $(RECIPE)/augment $* "$$PWD/$@.audio"
	mfcc-extract -q -x $@.audio/narrow | feat-copy -q -x - -o $@ <(mfcc-extract -q $@.audio/wide)
	rm -r $@.audio
work/non-speech.x: work/MUSIC.setting $(RECIPE)/non-speech $(RECIPE)/channels.bash
	$(RECIPE)/non-speech "$$PWD/$@.audio" "$$(< $<)"
	mfcc-extract -q -x -o $@ $@.audio

blind.model: $(TRAINING) work/CHANNELS.setting work/MLP.setting
	mlp-train -q $(MLP) -o $@ $(TRAINING)
layer300.pvq: $(TRAINING) work/CHANNELS.setting work/PVQ.setting
	pvq-train -q -b 6 $(PVQ) -o $@ $(TRAINING)
work/predictor.model: work/train.clean.feat $(MORE_VOICES) work/AUGMENTED.setting work/WIDEBAND.setting
	mlp-train -q $(WIDEBAND) -o $@ $(filter %.feat,$^)
# Only the detector also hears speech over tones and music, which must count as speech.
wideband.model: work/predictor.model work/non-speech.x $(OVER_SOUNDS)
	mlp-train -q -I $< -i 0 -N work/non-speech.x -o $@ work/train.clean.feat \
	    $(filter-out work/augmented.clean%,$(MORE_VOICES)) $(OVER_SOUNDS)

work/%.score: work/test.%.feat $(BLIND_MODELS) layer300.pvq
	{ printf 'channel\t$*\n'; \
	  $(foreach model,$(BLIND_MODELS),bwe-predict -q -m $(model) $< | eval-pg $< | facts $(basename $(model))_;) \
	  pvq-encode -q -c layer300.pvq $< | pvq-decode -q -c layer300.pvq -x $< | eval-pg $< | facts coded_; } $(KEEP)
channels.tsv: $(CHANNELS:%=work/%.score) work/AUGMENTED.setting
	tabulate 'channel blind_pg_db blind_dcep_db coded_dcep_db $(if $(AUGMENTED),wideband_pg_db)' $(filter %.score,$^) $(KEEP)
endif
