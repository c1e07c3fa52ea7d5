# Wideband speech over GSM full rate (13 kbit/s) plus a layer of 300 bit/s for the upper band.
#   make [IN=wideband.wav] [CODER=file] [OUT=dir]
# Both ends take x from the decoded narrowband speech, so they predict from the same signal.

export IN ?= $(DATA)/demo/test/en/vm-saveoper.flac
export CODER ?= $(DATA)/models/layer300.pvq
export OUT ?= out

COMMON ?= $(firstword $(wildcard ../common) $(dir $(realpath $(shell command -v bwe-info)))../share/bwekit/recipes/common)
include $(COMMON)/tools.mk

.PHONY: all sender receiver
all: receiver
	@cd "$$OUT"; echo "Wrote $$PWD/wide.wav from core.gsm and layer.bits"; \
	eval-pg sent.feat envelope.feat | align

# The first extraction refuses audio without an upper band, which sox would resample quietly.
# GSM pads the speech to whole frames, so the wideband side is padded to match.
sender: tools
	mkdir -p "$$OUT"
	mfcc-extract -q -o /dev/null "$$IN"
	sox -V1 -D "$$IN" -r 8000 -c 1 "$$OUT/core.gsm"
	sox "$$OUT/core.gsm" -e signed -b 16 "$$OUT/local.wav"
	sox -V1 -D "$$IN" -t wav - rate 16000 pad 0 0.02 trim 0 $$(soxi -D "$$OUT/local.wav") | \
	    mfcc-extract -q | feat-copy -q -x <(mfcc-extract -q -x "$$OUT/local.wav") -o "$$OUT/sent.feat"
	pvq-encode -c "$$CODER" -o "$$OUT/layer.bits" "$$OUT/sent.feat"

# This reads only core.gsm, layer.bits and the coder.
receiver: sender
	sox "$$OUT/core.gsm" -e signed -b 16 "$$OUT/narrow.wav"
	mfcc-extract -q -x "$$OUT/narrow.wav" | \
	    pvq-decode -q -c "$$CODER" -x - -o "$$OUT/envelope.feat" "$$OUT/layer.bits"
	bwe-synth -q -y "$$OUT/envelope.feat" -o "$$OUT/wide.wav" "$$OUT/narrow.wav"
