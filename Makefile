CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
DEMO := $(TARGET)/demo
FIXTURES := tests/fixtures

SHELL := bash
.SHELLFLAGS := -e -o pipefail -c
.PHONY: build demo test bench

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

test:
	$(CARGO) test --locked

# Set MPE_LIB to time MPE's jars too. BENCH=convert runs only the sections with that in their names.
bench:
	$(CARGO) bench --locked --bench '*' -- $(BENCH)
