CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
DEMO := $(TARGET)/demo
FIXTURES := tests/fixtures
PREFIX ?= $(HOME)/.local
TOOLS := $(basename $(notdir $(wildcard src/bin/*.rs)))

SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
.PHONY: build demo test bench fuzz install

build:
	$(CARGO) build --release --locked

demo: export PATH := $(TARGET)/release:$(PATH)
demo: build
	mkdir -p $(DEMO)
	clog2-to-slog2 $(FIXTURES)/mpi-write-test.clog2 -o $(DEMO)/client.slog2
	clog2-to-slog2 $(FIXTURES)/pvfs2-server.clog2 \
	  | slog2-merge $(DEMO)/client.slog2 - --label client,server \
	  | slog2-composite --major Job --minor BMI,Trove,Flow --same jid \
	  | slog2-lineidmap | slog2-arrows -o $(DEMO)/out.slog2
	slog2-print --summary $(DEMO)/out.slog2
	trace-project $(DEMO)/out.slog2 -o $(DEMO)/out.png
	@echo "A picture of it is in $(DEMO)/out.png"

test:
	$(CARGO) test --locked

# Set MPE_LIB to time MPE's jars too. BENCH=convert runs only the sections with that in their names.
bench:
	$(CARGO) bench --locked --bench '*' -- $(BENCH)

# Needs `cargo install cargo-fuzz`. Without a sanitizer it runs on stable Rust.
FUZZ_SECONDS ?= 60
fuzz:
	for target in $$($(CARGO) fuzz list); do \
	  mkdir -p fuzz/corpus/$$target; \
	  $(CARGO) fuzz run --sanitizer none $$target fuzz/corpus/$$target $(FIXTURES) \
	    -- -max_total_time=$(FUZZ_SECONDS) -max_len=70000 -timeout=20; \
	done

install: ROOT := $(DESTDIR)$(PREFIX)
install: build
	install -d "$(ROOT)"/{bin,share/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
	for tool in $(TOOLS); do \
	  built=$(TARGET)/release/$$tool; \
	  install $$built "$(ROOT)/bin/"; \
	  $$built --generate man > "$(ROOT)/share/man/man1/$$tool.1"; \
	  $$built --generate bash > "$(ROOT)/share/bash-completion/completions/$$tool"; \
	  $$built --generate zsh > "$(ROOT)/share/zsh/site-functions/_$$tool"; \
	  $$built --generate fish > "$(ROOT)/share/fish/vendor_completions.d/$$tool.fish"; \
	done
	ln -sf clog2-to-slog2 "$(ROOT)/bin/clog2TOslog2"
	ln -sf slog2-print "$(ROOT)/bin/slog2print"
	ln -sf slog2-filter "$(ROOT)/bin/slog2filter"
	$(MAKE) -C marks install CARGO="$(CARGO)" PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)"
