# Strict shell rules, and the tools on PATH. $(DATA) holds the demo speech and the shipped models.
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.SUFFIXES:
.DEFAULT_GOAL := all
export LC_ALL := C

# The tools of the checkout or installation that this file lies in come first, then those on PATH.
override COMMON := $(abspath $(COMMON))
CHECKOUT := $(patsubst %/tools/cli/cli.h,%,$(realpath $(COMMON)/../../tools/cli/cli.h))
CHECKOUT_BIN := $(if $(filter /%,$(BUILD)),,$(CHECKOUT)/)$(or $(BUILD),build)/bin
INFO := $(realpath $(COMMON)/../../../../bin/bwe-info $(shell command -v bwe-info))
BIN := $(if $(CHECKOUT),$(CHECKOUT_BIN),$(dir $(firstword $(INFO))))
export PATH := $(COMMON):$(BIN):$(PATH)
export DATA := $(BIN)/../share/bwekit

# A checkout's tools are built first.
.PHONY: tools
tools:
	$(if $(BIN),,$(error The bwekit tools are not on PATH))
	$(if $(CHECKOUT),@env -u MAKEFLAGS $(MAKE) -s -C $(CHECKOUT) all)
