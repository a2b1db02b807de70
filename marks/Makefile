CARGO ?= cargo
PREFIX ?= /usr/local
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),../target))
BUILT := $(TARGET)/marks

.PHONY: build install

build:
	$(CARGO) rustc --locked --profile marks --crate-type cdylib,staticlib --target-dir $(TARGET) \
	  -- -C link-arg=-Wl,-soname,libtrace_meter.so

install: build
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/lib $(BUILT)/libtrace_meter.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib $(BUILT)/libtrace_meter.a
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include trace_meter.h trace_meter.f90
