PREFIX ?= /usr/local
include ../packaging/common.mk

.PHONY: build install uninstall

build:
	$(BUILDER) rustc --locked --profile marks --crate-type cdylib,staticlib $(FOR) \
	  -- -C link-arg=-Wl,-soname,libtrace_meter.so

install: build
	install -D -m 755 -t "$(ROOT)/lib" "$(BUILT)/marks/libtrace_meter.so"
	install -D -m 644 -t "$(ROOT)/lib" "$(BUILT)/marks/libtrace_meter.a"
	install -D -m 644 -t "$(ROOT)/include" trace_meter.h trace_meter.f90

uninstall:
	rm -f "$(ROOT)/lib/libtrace_meter.so" "$(ROOT)/lib/libtrace_meter.a"
	rm -f "$(ROOT)/include/trace_meter.h" "$(ROOT)/include/trace_meter.f90"
