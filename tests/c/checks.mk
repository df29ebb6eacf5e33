# The C code on its own, built with warnings as errors. .ci/run lists the tools that these need.
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla -Werror
CHECK_FLAGS := -std=c11 -O2 -Icsrc $(WARNINGS)
KNOWN_ANSWERS := tests/c/known_answers.c
VECTORS := tests/vectors/blocks.txt tests/vectors/aead.txt

.PHONY: check-native check-neon check-gfni

check-native: build/checks/native
	$< $(VECTORS) portable

check-neon: build/checks/neon
	qemu-aarch64 $< $(VECTORS) neon

# Runs the avx512gfni back end on a CPU that has AVX-512 but not GFNI.
check-gfni: build/checks/gfni
	@if grep -qw avx512bw /proc/cpuinfo; then $< $(VECTORS) avx512gfni; \
	else echo 'avx512gfni: not run, since this CPU has no AVX-512'; fi

build/checks/native: $(C_FILES) $(KNOWN_ANSWERS)
	@mkdir -p $(@D)
	$(CC) $(CHECK_FLAGS) $(C_SOURCES) $(KNOWN_ANSWERS) -o $@

build/checks/neon: $(C_FILES) $(KNOWN_ANSWERS)
	@mkdir -p $(@D)
	aarch64-linux-gnu-gcc $(CHECK_FLAGS) -static $(C_SOURCES) $(KNOWN_ANSWERS) -o $@

build/checks/gfni: $(C_FILES) $(KNOWN_ANSWERS) tests/c/emulated_gfni.c
	@mkdir -p $(@D)
	$(CC) $(CHECK_FLAGS) -Wno-psabi $(filter-out %/avx512gfni.c %/cpu.c,$(C_SOURCES)) \
		tests/c/emulated_gfni.c $(KNOWN_ANSWERS) -o $@
