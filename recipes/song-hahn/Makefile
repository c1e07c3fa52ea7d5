# Song and Hahn (2010): predicting and quantizing the upper band.
#   make [-j] [TIMIT=dir | TRAIN=dir-or-list TEST=dir-or-list] [SPEAKERS=utt2spk] [OUT=dir] [any setting below]

# Gaussians in Table 1 and in Fig. 2, shapes of HMM, and bits per frame in Fig. 3.
SIZES = 64 128 256
SWEEP = $(shell seq 3 64)
SHAPES = 64x1 32x2 16x4 1x64
BITS = 1 2 3 4 5 6 7 8 9 10
# Beyond the paper: more predictors, and bits per frame of the closed-loop coder.
BEYOND = linear-intercept full-32 pgmm-8 mlp
CLOSED_LOOP_BITS = 5 8
# Mean bits per frame of that coder at a variable rate. Its codebook has 4 bits more.
VARIABLE_BITS = 3 4 5
# For gain against cost: Gaussians that are trained for prediction, and networks. A network is its
# hidden layers, as -n takes them; with -xN it sees only the first N cepstra of x.
PREDICTIVE = 2 3 4 8 16 32 64
NETWORKS = 1-x1 2-x3 6-x6 24-x8 32,32 80,80,80 180,180,180
# The analysis, as mfcc-extract takes it with -r, -B and -n. Empty is the paper's 16000, 50,3700,8000 and 15+5.
RATE =
BANDS =
CEPSTRA =
# A size is left out if it would have fewer training frames than this per Gaussian or codeword.
LEAST_RATIO = 128
# Options for the tools.
MFCC =
GMM =
HMM =
MLP =
LBG =
PVQ =

POINTS = $(SIZES) / $(SWEEP) / $(SHAPES) / $(BITS) / $(BEYOND) / $(CLOSED_LOOP_BITS) / $(PREDICTIVE) / \
         $(VARIABLE_BITS) / $(NETWORKS) / $(LEAST_RATIO)
ANALYSIS = $(RATE:%=-r %) $(BANDS:%=-B %) $(CEPSTRA:%=-n %) $(MFCC)
SETTINGS = POINTS ANALYSIS GMM HMM MLP LBG PVQ
TIMIT_TEST = core-test
PLOTS = fig2 fig3 cost
PAPER_FEATURES = x_dim=15 y_dim=5 x_low_hz=50 x_high_hz=3700 y_low_hz=3700 y_high_hz=8000
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk
ifdef RECIPE

fit = $(call at_most,$1,($2) * $(LEAST_RATIO),$(TRAIN_FRAMES))
sizes := $(call fit,$(SIZES),n)
sweep := $(call fit,$(SWEEP),n)
shapes := $(call fit,$(SHAPES),$${n/x/*})
predictive := $(call fit,$(PREDICTIVE),n)
bits := $(call fit,$(BITS),1 << n)
closed_loop_bits := $(call fit,$(CLOSED_LOOP_BITS),1 << n)
variable_bits := $(call fit,$(VARIABLE_BITS),16 << n)
left_out := $(addprefix size-,$(sort $(filter-out $(sizes) $(sweep) $(shapes) $(predictive),$(SIZES) $(SWEEP) $(SHAPES) $(PREDICTIVE)))) \
            $(addsuffix -bits,$(filter-out $(bits) $(closed_loop_bits),$(BITS) $(CLOSED_LOOP_BITS))) \
            $(addprefix variable-,$(filter-out $(variable_bits),$(VARIABLE_BITS)))

# $(call cepstra,MODEL) is N for a name that ends in -xN, and $(call columns,MODEL) their range.
cepstra = $(word 2,$(subst -x, ,$1))
columns = 0-$$(($(call cepstra,$1) - 1))
X_DIM := $(or $(call fact,x_dim,work/train.feat),0)
networks := $(foreach n,$(NETWORKS),$(if $(call at_most,$(or $(call cepstra,$n),0),n,$(X_DIM)),mlp-$n))
PHONES := $(shell head -n 1 work/test.phones)

features: work/train.feat work/test.feat work/test.speakers
results: report.html
	$(call finish,table1.tsv $(if $(PHONES),classes.tsv))

work/%.feat: work/%.corpus work/ANALYSIS.setting
	$(call extract,mfcc-extract -q $(ANALYSIS))

work/linear.model: work/train.feat
	linear-train -q -z -o $@ $<
work/linear-intercept.model: work/train.feat
	linear-train -q -o $@ $<
work/gmm-%.model: work/train.feat work/GMM.setting
	gmm-train -q -n $* $(GMM) -o $@ $<
work/pgmm-%.model: work/train.feat work/GMM.setting
	gmm-train -q -P -n $* $(GMM) -o $@ $<
work/full-%.model: work/train.feat work/GMM.setting
	gmm-train -q -F -n $* $(GMM) -o $@ $<
work/hmm-%.model: work/train.feat work/HMM.setting
	hmm-train -q -n $* $(HMM) -o $@ $<
work/mlp.model: work/train.feat work/MLP.setting
	mlp-train -q $(MLP) -o $@ $<
work/mlp-%.model: work/train.feat work/MLP.setting
	$(if $(call cepstra,$*),feat-copy -q -d $(call columns,$*) $< | feat-copy -q -x -,cat) $< | \
	    mlp-train -q $(MLP) -n $(firstword $(subst -x, ,$*)) -o $@

estimate = $(if $(call cepstra,$1),feat-copy -q -d $(call columns,$(basename $1)),cat) work/test.feat | bwe-predict -q -m $1
gain = eval-pg $(call by_speaker,test) work/test.feat
about = printf 'model\t%s\n' $1; $(PAPER) | facts paper_ $1

work/%.gain: work/%.model work/test.speakers $(RECIPE)/paper.tsv
	{ $(call about,$*); bwe-info $<; $(call estimate,$<) | $(gain) | facts; } $(KEEP)

# The stem is MODEL.RIVAL.
work/%.pair: work/$$(basename $$*).model work/$$(subst .,,$$(suffix $$*)).model work/test.speakers
	{ printf 'model\t%s\nrival\t%s\n' $(subst ., ,$*); \
	  $(gain) <($(call estimate,$<)) <($(call estimate,$(word 2,$^))) | facts; } $(KEEP)

work/%.mi: work/%.model work/test.speakers $(RECIPE)/paper.tsv
	{ $(call about,$*); eval-mi -m $< work/train.feat | facts train_; \
	  eval-mi -m $< $(call by_speaker,test) work/test.feat | facts test_; } $(KEEP)

work/%.classes: work/%.model work/test.speakers work/test.phones
	eval-mi -m $< $(call by_speaker,test) -G "$$(head -n 1 work/test.phones)" work/test.feat | \
	    awk -F'\t' -v OFS='\t' '$$5 == "class" { print "$*", $$6, $$1, $$2, $$3, $$4 }' $(KEEP)

# The stem is SCHEME.BITS, where the scheme is plain, closed-loop, variable, or the model that predicts.
# The bits in a table are counted in the test set's bitstream.
scheme = $(basename $*)
rate = $(subst .,,$(suffix $*))
predictor = $(if $(filter plain closed-loop variable,$(scheme)),,work/$(scheme).model)
work/closed-loop.%.cb: work/train.feat work/PVQ.setting
	pvq-train -q -b $* $(PVQ) -o $@ $<
work/variable.%.cb: work/train.feat work/PVQ.setting
	pvq-train -q -b $$(($* + 4)) -A $* $(PVQ) -o $@ $<
work/%.cb: work/train.feat $$(predictor) work/LBG.setting
	$(if $(predictor),bwe-predict -q -r -m $(predictor),cat) $< | lbg-train -q -b $(rate) $(LBG) -o $@
work/%.rate: work/%.cb work/test.feat
	pvq-encode -q $(predictor:%=-m %) -c $< -o work/$*.bits work/test.feat
	{ printf 'scheme\t%s\n' $(scheme); bwe-info work/$*.bits | sed -n 's/^bits_per_frame/bits/p'; \
	  pvq-decode -q $(predictor:%=-m %) -c $< -x work/test.feat work/$*.bits | eval-pg work/test.feat | facts; } $(KEEP)

GAIN = model paper_pg_db pg_db pg_low_db pg_high_db multiplications
table1 = linear $(sizes:%=gmm-%) $(sizes:%=hmm-%x1) $(BEYOND)
pairs = $(foreach n,$(sizes:=x1) $(shapes),hmm-$n.gmm-$(shell echo $$(($(subst x,*,$n))))) \
        $(foreach n,$(lastword $(sizes)),$(BEYOND:=.gmm-$n))
rates = $(foreach scheme,plain linear $(if $(call fit,64,n),gmm-64),$(bits:%=$(scheme).%)) \
        $(closed_loop_bits:%=closed-loop.%) $(variable_bits:%=variable.%)

table1.tsv: $(table1:%=work/%.gain)
shapes.tsv: $(shapes:%=work/hmm-%.gain)
fig2.tsv: $(sweep:%=work/gmm-%.gain)
cost.tsv: $(predictive:%=work/pgmm-%.gain) $(networks:%=work/%.gain)
table1.tsv shapes.tsv fig2.tsv cost.tsv: COLUMNS = $(GAIN)
pairs.tsv: $(pairs:%=work/%.pair)
pairs.tsv: COLUMNS = model rival pg_db rival_pg_db diff_db diff_low_db diff_high_db
information.tsv: $(sizes:%=work/gmm-%.mi)
information.tsv: COLUMNS = model paper_mi_bits train_mi_bits test_mi_bits test_mi_low_bits test_mi_high_bits
fig3.tsv: $(rates:%=work/%.rate)
fig3.tsv: COLUMNS = scheme bits dcep_db

TABLES = table1.tsv shapes.tsv fig2.tsv cost.tsv pairs.tsv information.tsv fig3.tsv
$(TABLES): work/POINTS.setting
	tabulate '$(COLUMNS)' $(filter-out %.setting,$^) $(KEEP)
classes.tsv: $(if $(PHONES),$(sizes:%=work/gmm-%.classes)) work/test.phones work/POINTS.setting
	{ printf 'model\tclass\tframes\tmi_bits\tmi_low_bits\tmi_high_bits\n'; cat /dev/null $(filter %.classes,$^); } $(KEEP)
notes.txt: work/train.feat work/test.speakers work/test.phones work/POINTS.setting
	{ describe-sets; $(NOTE_PAPER) $(if $(TIMIT),$(if $(PHONES),,echo No sound classes: some test utterances have no .PHN file;)) \
	  $(if $(strip $(left_out)),echo Left out with under $(LEAST_RATIO) frames each to train on: $(left_out);) } $(KEEP)

$(PLOTS:=.svg): $(TABLES)
results report.html: $(TABLES) classes.tsv notes.txt $(call plots,cost $(if $(sweep),fig2) $(if $(strip $(rates)),fig3))
endif
