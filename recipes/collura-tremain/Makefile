# Collura and Tremain: how many training vectors a spectral codebook needs.
#   make [-j] [TIMIT=dir] [TRAIN=dir-or-list] [TEST=dir-or-list] [SPEAKERS=utt2spk] [OUT=dir] [any setting below]

# Fig. 1: codewords, and training vectors for each.
WORDS = 1024
BETAS = 1 2 4 8 16 32 64 128 256 512 1024
# Fig. 2 and Table 1, as -b takes them. An odd bit goes to the lower part, as in the paper.
FULL = 8 9 10 11 12 13 14 15 16
SPLIT2 = 6,6 7,6 7,7 8,7 8,8 9,8 9,9 10,9 10,10 11,10 11,11 12,11 12,12 13,12 13,13 14,13
SPLIT3 = 5,5,5 6,6,6 7,7,7 8,7,7 8,8,7 8,8,8 9,8,8 9,9,8 9,9,9 10,10,10
TABLE1 = 12 6,6 16 8,8 9,9 6,6,6 14,13 9,9,9
# Beyond the paper: multistage codebooks with sd weights, and the predictive coder of pvq-train.
STAGES = 8+8+8
PREDICTIVE = 7+7+7
# Test vectors that are scored on TIMIT.
SCORED = 100000
# Options for the tools.
LSF =
LBG =
PVQ =

POINTS = $(BETAS) / $(FULL) / $(SPLIT2) / $(SPLIT3) / $(TABLE1) / $(STAGES) / $(PREDICTIVE)
SETTINGS = POINTS WORDS SCORED LSF LBG PVQ
TIMIT_TEST = test-dr1-5
PLOTS = fig1 fig2
PAPER_FEATURES = y_dim=10 y_rate=8000
COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/common.mk
ifdef RECIPE

# Undertrained points are the paper's finding. Only those without enough vectors are left out.
VECTORS := $(call frames,work/distinct.feat)
betas := $(call at_most,$(BETAS),n * $(WORDS),$(VECTORS))
fit = $(call at_most,$1,1 << $${n%%[!0-9]*},$(VECTORS))
asked := $(FULL) $(SPLIT2) $(SPLIT3) $(TABLE1) $(STAGES) $(PREDICTIVE)
left_out := $(patsubst %,beta-%,$(filter-out $(betas),$(BETAS))) \
            $(patsubst %,%-bits,$(sort $(filter-out $(call fit,$(asked)),$(asked))))

features: work/distinct.feat work/scored.speakers work/test.speakers
results: report.html
	$(call finish,table1.tsv)

work/%.feat: work/%.corpus work/LSF.setting
	$(call extract,lsf-extract -q $(LSF))
# Digital silence repeats one vector, which at beta = 1 would leave codewords without any.
work/distinct.feat: work/train.feat
	feat-copy -q -f text $< | awk '!seen[$$0]++' | \
	    feat-copy -q -T text -K lsf:$(call fact,y_rate,$<) -o $@
work/scored.feat: work/test.feat work/SCORED.setting
	$(if $(and $(TIMIT),$(call at_most,$(SCORED),n,$(call frames,$<))),$(RECIPE)/thin $(SCORED),cp) $< $@

# $(call score,CODEBOOK,FEATURES,PREFIX)
distortion = eval-sd $(call by_speaker,$(basename $(notdir $1))) $1
score = pvq-encode -q -c $1 $2 | pvq-decode -q -c $1 | $(call distortion,$2) | facts $3

work/beta-%.sample: work/distinct.feat work/WORDS.setting
	feat-copy -q -n $$(($* * $(WORDS))) -o $@ $<
work/beta-%.cb: work/beta-%.sample work/LBG.setting
	lbg-train -q -W none -n $(WORDS) $(LBG) -o $@ $<
work/beta-%.ratio: work/beta-%.cb work/beta-%.sample work/scored.feat work/scored.speakers
	{ printf 'beta\t$*\n'; $(call score,$<,$(word 2,$^),within_); $(call score,$<,$(word 3,$^),disjoint_); } $(KEEP)

work/pa-%.cb: work/train.feat work/LBG.setting
	lbg-train -q -W pa -b $* $(LBG) -o $@ $<
work/sd-%.cb: work/train.feat work/LBG.setting
	lbg-train -q -W sd -b $* $(LBG) -o $@ $<
work/predictive-%.cb: work/train.feat work/PVQ.setting
	pvq-train -q -b $* $(PVQ) -o $@ $<
work/fs1016.cb:
	cp "$$DATA/models/fs1016.cb" $@

# The predictive coder needs whole utterances, where the others may get a sample of the frames.
work/%.point: work/%.cb work/$$(if $$(findstring predictive,$$*),test,scored).feat $(RECIPE)/paper.tsv \
              work/scored.speakers work/test.speakers
	pvq-encode -q -c $< -o work/$*.bits $(word 2,$^)
	{ printf 'quantizer\t$*\n'; $(PAPER) | facts paper_ $*; \
	  bwe-info work/$*.bits | $(RECIPE)/parts $(if $(filter fs1016,$*),0,$(TRAIN_FRAMES)); \
	  pvq-decode -q -c $< work/$*.bits | $(call distortion,$(word 2,$^)) | facts; } $(KEEP)

points = $(patsubst %,work/$1-%.point,$(call fit,$2))
# FS-1016 is for the paper's features too.
fs1016 = $(if $(other_features),,work/fs1016.point)

fig1.tsv: $(betas:%=work/beta-%.ratio)
fig1.tsv: COLUMNS = beta within_sd_db disjoint_sd_db disjoint_sd_low_db disjoint_sd_high_db
fig2.tsv: $(call points,pa,$(FULL) $(SPLIT2) $(SPLIT3))
fig2.tsv: COLUMNS = quantizer parts bits_per_frame beta sd_db paper_sd_db sd_low_db sd_high_db
table1.tsv: $(call points,pa,$(TABLE1)) $(fs1016) $(call points,sd,$(STAGES)) $(call points,predictive,$(PREDICTIVE))
table1.tsv: COLUMNS = quantizer bits_per_frame beta efficiency_pct paper_sd_db sd_db sd_low_db sd_high_db pct_0_1 pct_1_2 pct_2_3 pct_3_4 pct_over_4

TABLES = fig1.tsv fig2.tsv table1.tsv
$(TABLES): work/POINTS.setting work/WORDS.setting
	tabulate '$(COLUMNS)' $(filter-out %.setting,$^) $(KEEP)
notes.txt: work/distinct.feat work/scored.feat work/test.speakers work/POINTS.setting work/WORDS.setting
	{ describe-sets; $(NOTE_PAPER) echo "$(VECTORS) distinct training vectors; $(call frames,work/scored.feat) test vectors scored"; \
	  $(if $(strip $(left_out)),echo Left out for lack of vectors: $(left_out);) } $(KEEP)
paper.tsv: $(RECIPE)/paper.tsv work/train.feat
	$(PAPER) $(KEEP)

$(PLOTS:=.svg): $(TABLES) paper.tsv
results report.html: $(TABLES) paper.tsv notes.txt \
                     $(call plots,$(if $(betas),fig1) $(if $(call fit,$(FULL) $(SPLIT2) $(SPLIT3)),fig2))
endif
