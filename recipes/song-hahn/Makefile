# Song and Hahn (2010): predicting and quantizing the upper band.
#   make [-j] [TIMIT=dir | TRAIN=dir-or-list TEST=dir-or-list] [OUT=dir] [any setting below]

# Gaussians in Table 1 and in Fig. 2, shapes of HMM, and bits per frame in Fig. 3.
SIZES = 64 128 256
SWEEP = $(shell seq 3 64)
SHAPES = 64x1 32x2 16x4 1x64
BITS = 1 2 3 4 5 6 7 8 9 10
# Beyond the paper: more predictors, and bits per frame of the closed-loop coder.
BEYOND = linear-intercept full-32 mlp
CLOSED_LOOP_BITS = 5 8
# A size is left out if it would have fewer training frames than this per Gaussian or codeword.
LEAST_RATIO = 128
# Options for the tools.
MFCC =
GMM =
HMM =
MLP =
LBG =
PVQ =

POINTS = $(SIZES) / $(SWEEP) / $(SHAPES) / $(BITS) / $(BEYOND) / $(CLOSED_LOOP_BITS) / $(LEAST_RATIO)
SETTINGS = POINTS MFCC GMM HMM MLP LBG PVQ
TIMIT_TEST = core-test
PLOTS = fig2 fig3 cost
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk
ifdef RECIPE

fit = $(call at_most,$1,($2) * $(LEAST_RATIO),$(TRAIN_FRAMES))
sizes := $(call fit,$(SIZES),n)
sweep := $(call fit,$(SWEEP),n)
shapes := $(call fit,$(SHAPES),$${n/x/*})
bits := $(call fit,$(BITS),1 << n)
closed_loop_bits := $(call fit,$(CLOSED_LOOP_BITS),1 << n)
left_out := $(addprefix size-,$(sort $(filter-out $(sizes) $(sweep) $(shapes),$(SIZES) $(SWEEP) $(SHAPES)))) \
            $(addsuffix -bits,$(filter-out $(bits) $(closed_loop_bits),$(BITS) $(CLOSED_LOOP_BITS)))

features: work/train.feat work/test.feat
results: report.html
	$(call finish,table1.tsv)

work/%.feat: work/%.corpus work/MFCC.setting
	$(call extract,mfcc-extract -q $(MFCC))

work/linear.model: work/train.feat
	linear-train -q -z -o $@ $<
work/linear-intercept.model: work/train.feat
	linear-train -q -o $@ $<
work/gmm-%.model: work/train.feat work/GMM.setting
	gmm-train -q -n $* $(GMM) -o $@ $<
work/full-%.model: work/train.feat work/GMM.setting
	gmm-train -q -F -n $* $(GMM) -o $@ $<
work/hmm-%.model: work/train.feat work/HMM.setting
	hmm-train -q -n $* $(HMM) -o $@ $<
work/mlp.model: work/train.feat work/MLP.setting
	mlp-train -q $(MLP) -o $@ $<

estimate = bwe-predict -q -m $1 work/test.feat
about = printf 'model\t%s\n' $1; facts paper_ $1 < $(RECIPE)/paper.tsv

work/%.gain: work/%.model work/test.feat $(RECIPE)/paper.tsv
	{ $(call about,$*); bwe-info $<; $(call estimate,$<) | eval-pg work/test.feat | facts; } $(KEEP)

# The stem is MODEL.RIVAL.
work/%.pair: work/$$(basename $$*).model work/$$(subst .,,$$(suffix $$*)).model work/test.feat
	{ printf 'model\t%s\nrival\t%s\n' $(subst ., ,$*); \
	  eval-pg work/test.feat <($(call estimate,$<)) <($(call estimate,$(word 2,$^))) | facts; } $(KEEP)

work/%.mi: work/%.model work/test.feat $(RECIPE)/paper.tsv
	{ $(call about,$*); for set in train test; do eval-mi -m $< work/$$set.feat | facts $${set}_; done; } $(KEEP)

# The stem is SCHEME.BITS, where the scheme is plain, closed-loop, or the model that predicts.
scheme = $(basename $*)
rate = $(subst .,,$(suffix $*))
predictor = $(if $(filter plain closed-loop,$(scheme)),,work/$(scheme).model)
work/closed-loop.%.cb: work/train.feat work/PVQ.setting
	pvq-train -q -b $* $(PVQ) -o $@ $<
work/%.cb: work/train.feat $$(predictor) work/LBG.setting
	$(if $(predictor),bwe-predict -q -r -m $(predictor),cat) $< | lbg-train -q -b $(rate) $(LBG) -o $@
work/%.rate: work/%.cb work/test.feat
	{ printf 'scheme\t%s\nbits\t%s\n' $(scheme) $(rate); \
	  pvq-encode -q $(predictor:%=-m %) -c $< work/test.feat | \
	  pvq-decode -q $(predictor:%=-m %) -c $< -x work/test.feat | eval-pg work/test.feat | facts; } $(KEEP)

GAIN = model paper_pg_db pg_db pg_low_db pg_high_db multiplications
table1 = linear $(sizes:%=gmm-%) $(sizes:%=hmm-%x1) $(BEYOND)
pairs = $(foreach n,$(sizes:=x1) $(shapes),hmm-$n.gmm-$(shell echo $$(($(subst x,*,$n))))) \
        $(foreach n,$(lastword $(sizes)),$(BEYOND:=.gmm-$n))
rates = $(foreach scheme,plain linear $(if $(call fit,64,n),gmm-64),$(bits:%=$(scheme).%)) \
        $(closed_loop_bits:%=closed-loop.%)

table1.tsv: $(table1:%=work/%.gain)
shapes.tsv: $(shapes:%=work/hmm-%.gain)
fig2.tsv: $(sweep:%=work/gmm-%.gain)
table1.tsv shapes.tsv fig2.tsv: COLUMNS = $(GAIN)
pairs.tsv: $(pairs:%=work/%.pair)
pairs.tsv: COLUMNS = model rival pg_db rival_pg_db diff_db diff_low_db diff_high_db
information.tsv: $(sizes:%=work/gmm-%.mi)
information.tsv: COLUMNS = model paper_mi_bits train_mi_bits test_mi_bits
fig3.tsv: $(rates:%=work/%.rate)
fig3.tsv: COLUMNS = scheme bits dcep_db

TABLES = table1.tsv shapes.tsv fig2.tsv pairs.tsv information.tsv fig3.tsv
$(TABLES): work/POINTS.setting
	tabulate '$(COLUMNS)' $(filter-out %.setting,$^) $(KEEP)
notes.txt: work/train.feat work/test.feat work/POINTS.setting
	{ describe-sets; $(if $(strip $(left_out)),echo Left out with under $(LEAST_RATIO) frames each to train on: $(left_out);) } $(KEEP)

$(PLOTS:=.svg): $(TABLES)
results report.html: $(TABLES) notes.txt $(call plots,$(PLOTS))
endif
