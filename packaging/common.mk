# How to build and where to install, for the Makefile and for marks/Makefile.

CARGO ?= cargo
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),$(dir $(lastword $(MAKEFILE_LIST)))../target))

# Some shells leave the ~ in PREFIX=~/x, and a relative path would be another folder in marks/.
ROOT := $(patsubst ~/%,$(HOME)/%,$(DESTDIR)$(PREFIX))
ROOT := $(if $(filter /%,$(firstword $(ROOT)/)),,$(CURDIR)/)$(ROOT)

# With GLIBC=2.17 on the command line, the programs are linked for that C library, not this machine's.
GLIBC :=
ifeq ($(GLIBC),)
BUILDER := $(CARGO)
BUILT := $(TARGET)
FOR := --target-dir "$(TARGET)"
else
TRIPLE := $(shell uname -m)-unknown-linux-gnu
BUILDER := cargo-zigbuild
BUILT := $(TARGET)/$(TRIPLE)
FOR := --target-dir "$(TARGET)" --target $(TRIPLE).$(GLIBC)
endif
