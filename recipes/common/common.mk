# What the recipes share. Make runs a recipe's Makefile three times: where it lies, to note the
# corpus and the settings in $(OUT)/work; then in $(OUT) for the goal `features`; and there again,
# now that it can count them, for the goal `results`.
#
# A recipe sets SETTINGS, the variables that its rules depend on as work/NAME.setting, and with
# TIMIT it sets TIMIT_TEST. Its features depend on work/train.corpus and work/test.corpus.

include $(COMMON)/tools.mk

ifndef RECIPE
.PHONY: all
OUT ?= out
GNUPLOT ?= gnuplot

export TRAIN TEST TIMIT TIMIT_TEST SPEAKERS OUT GNUPLOT
export CALLER := $(PWD)

INSIDE = --no-print-directory -C "$$OUT" -f $(abspath $(firstword $(MAKEFILE_LIST))) \
         RECIPE=$(CURDIR) COMMON=$(COMMON)
quoted = '$(subst ','\'',$1)'

all: tools
	@note-corpus "$$OUT/work" $(firstword $(MAKEFILE_LIST))
	@$(foreach name,$(SETTINGS) SPEAKERS,echo $(call quoted,$($(name))) | renew "$$OUT/work/$(name).setting";)
	@$(MAKE) -s $(INSIDE) features
	@$(MAKE) -s $(INSIDE) results
else
.PHONY: features results
# $(call fact,NAME,FILE) is that line of bwe-info, or nothing before the file has been made.
fact = $(shell [ ! -e $2 ] || bwe-info $2 | sed -n 's/^$1\t//p')
frames = $(or $(call fact,frames,$1),0)
TRAIN_FRAMES := $(call frames,work/train.feat)

# $(call at_most,LIST,SIZE,LIMIT): each n of the list whose size, in shell arithmetic, is in the limit.
at_most = $(shell for n in $1; do if (( $2 <= $3 )); then echo $$n; fi; done)

HAVE_GNUPLOT := $(shell command -v "$$GNUPLOT")

# Ends a command: its output becomes the target, whole or not at all.
KEEP = > $@.part && mv $@.part $@

# $(call extract,TOOL OPTIONS) turns work/SET.corpus into the target.
extract = from-corpus $< $1 -o "$$PWD/$@"

work/%.speakers: work/%.feat work/speakers.given work/SPEAKERS.setting $(COMMON)/list-speakers
	list-speakers $< $(KEEP)

# $(call by_speaker,SET) makes an eval tool resample the speakers of work/SET.feat, if it has any.
by_speaker = $(if $(shell [ ! -s work/$1.speakers ] || echo yes),-g work/$1.speakers)

# The paper's figures apply only to features like its own. A recipe describes those in PAPER_FEATURES,
# as NAME=VALUE for lines of bwe-info. PAPER prints the paper's table, or else only its header.
other_features = $(strip $(foreach pair,$(PAPER_FEATURES),$(filter-out $(pair), \
    $(firstword $(subst =, ,$(pair)))=$(call fact,$(firstword $(subst =, ,$(pair))),work/train.feat))))
PAPER = $(if $(other_features),head -n 1,cat) $(RECIPE)/paper.tsv
NOTE_PAPER = $(if $(other_features),echo "The paper's figures are left out: they are for other features";)

# A curve may have one point or none, if the settings ask for no more. That needs no warning.
%.svg: $(RECIPE)/%.gp $(COMMON)/style.gp
	{ LC_ALL=C.UTF-8 "$$GNUPLOT" $(COMMON)/style.gp $< 2>&1 >&3 | \
	  sed -E '/no valid points|[Ww]arning: empty [xy] range/d' >&2; } 3>$@.part && mv $@.part $@

# $(call plots,NAMES) is what report.html needs of them. A recipe names only those that have points.
plots = $(if $(HAVE_GNUPLOT),$(1:=.svg))

report.html: $(RECIPE)/report.in $(COMMON)/page
	rm -f $(filter-out $^,$(PLOTS:=.svg))
	page $< $(KEEP)

# $(call finish,TABLES) prints the main tables.
finish = cat notes.txt; echo; for table in $1; do align < $$table; echo; done; \
         $(if $(HAVE_GNUPLOT),,echo "gnuplot is not installed, so there are no plots.";) \
         echo "The report is $$PWD/report.html"
endif
