# Installing and packaging. The top Makefile includes this.
.PHONY: man install uninstall dist

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*BWE_VERSION "\(.*\)"/\1/p' include/bwekit/limits.h)
ROOT := $(DESTDIR)$(PREFIX)
PC_FILES := bwekit.pc bwekit-shared.pc
MAN_PAGES := $(TOOLS:%=$(BUILD)/man/%.1)

man: $(MAN_PAGES)
$(BUILD)/man/%.1: $(BUILD)/bin/%
	@mkdir -p $(@D)
	$(call STEP,MAN) $(EMULATOR) $< --man > $@

# The tools find share/bwekit beside their own bin, so an installed tree can be moved. The symlinks
# beside the manual give it the paths that it has in the source tree.
install: private SHELL := bash
install: private .SHELLFLAGS := -o pipefail -c
install: all man
	install -d "$(ROOT)"/bin "$(ROOT)"/lib/pkgconfig "$(ROOT)"/include/bwekit \
	    "$(ROOT)"/share/bwekit "$(ROOT)"/share/doc/bwekit \
	    "$(ROOT)"/share/man/man1 "$(ROOT)"/share/man/man5 "$(ROOT)"/share/man/man7
	install -m 755 $(PROGRAMS) "$(ROOT)"/bin
	install -m 644 $(LIBRARY) $(SHARED_LIBRARY) "$(ROOT)"/lib
	ln -sf $(SONAME) "$(ROOT)"/lib/libbwekit.so
	install -m 644 include/bwekit/*.h "$(ROOT)"/include/bwekit
	install -m 644 $(MAN_PAGES) "$(ROOT)"/share/man/man1
	install -m 644 docs/man/*.5 "$(ROOT)"/share/man/man5
	install -m 644 docs/man/*.7 "$(ROOT)"/share/man/man7
	tar -c --exclude=out recipes examples -C data . | tar -x --no-same-owner -C "$(ROOT)"/share/bwekit
	tar -c --exclude=man README.md CHANGELOG.md LICENSE docs | tar -x --no-same-owner -C "$(ROOT)"/share/doc/bwekit
	ln -sfn ../../bwekit "$(ROOT)"/share/doc/bwekit/data
	ln -sf ../../bwekit/examples ../../bwekit/recipes ../../../include "$(ROOT)"/share/doc/bwekit
	for file in $(PC_FILES); do \
	    { printf 'prefix=%s\n' "$(PREFIX)" | sed 's/ /\\ /g'; sed 's/@VERSION@/$(VERSION)/' $$file.in; } \
	        > "$(ROOT)"/lib/pkgconfig/$$file || exit; \
	done

uninstall:
	rm -f $(TOOLS:%="$(ROOT)"/bin/%) $(TOOLS:%="$(ROOT)"/share/man/man1/%.1) \
	    "$(ROOT)"/share/man/man5/bwekit-formats.5 "$(ROOT)"/share/man/man7/bwekit.7 \
	    $(addprefix "$(ROOT)"/lib/,libbwekit.a libbwekit.so $(SONAME) $(PC_FILES:%=pkgconfig/%))
	rm -rf "$(ROOT)"/include/bwekit "$(ROOT)"/share/bwekit "$(ROOT)"/share/doc/bwekit

DIST_FILES := Makefile install.mk $(PC_FILES:=.in) README.md CHANGELOG.md LICENSE .clang-format .clang-tidy ruff.toml mypy.ini \
              include src tools examples data recipes docs scripts tests

TARBALL ?= bwekit-$(VERSION).tar.gz

dist:
	tar -czf $(TARBALL) --exclude=out --exclude=__pycache__ --owner=0 --group=0 \
	    --transform 's,^,bwekit-$(VERSION)/,S' $(DIST_FILES)
