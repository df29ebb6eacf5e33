# What becomes of secrets on AArch64, under QEMU. The product is cross.mk's, as it ships.
ARM_GCC := aarch64-linux-gnu-gcc
ARM_KERNELS := $(KERNELS:%.c=$(CROSS)/aarch64/%.o)
ARM_PROGRAMS := $(addprefix $(CHECKS)/,arm/traced arm/dit arm/wiping arm-unwiped/wiping \
	trace_plugin.so)
# One in so many shapes is run. 1 runs them all.
ARM_TRACED_SAMPLE ?= 1
ARM_WIPING_SAMPLE ?= 8

.PHONY: check-arm-secrets check-arm-constant-time check-arm-wiping check-arm-dit

check-arm-secrets: check-arm-constant-time check-arm-wiping check-arm-dit

# $(call arm_build,NAME,FLAGS,THE FOLDER OF THE OBJECTS ABOVE THE KERNELS)
define arm_build
$(CHECKS)/$1/%.o: %.c
	@mkdir -p $$(@D)
	@$(ARM_GCC) $(CHECK_FLAGS) $(SHIPPED) $2 $$(OWN_FLAGS) -MMD -MP -c $$< -o $$@

$(CHECKS)/$1/%: $(CHECKS)/$1/tests/c/%.o $(ARM_KERNELS) \
		$(ABOVE_KERNELS:%.c=$3/%.o) $(call objects,$1,$(DRIVER))
	@$(ARM_GCC) -static $$^ $$(LINK_FLAGS) -Wl,--wrap=ltbulk_cpu_levels -o $$@

$(CHECKS)/$1/tests/c/%.o: OWN_FLAGS := -D_DEFAULT_SOURCE
.PRECIOUS: $(CHECKS)/$1/%.o
endef

$(eval $(call arm_build,arm,,$(CROSS)/aarch64))
$(eval $(call arm_build,arm-unwiped,-include tests/c/no_wipe.h,$(CHECKS)/arm-unwiped))
$(CHECKS)/arm/traced: $(call objects,arm,$(LEAKY))
$(CHECKS)/arm/traced: LINK_FLAGS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=free
$(CHECKS)/arm/dit: LINK_FLAGS := -Wl,--wrap=getauxval

$(CHECKS)/trace_plugin.so: tests/c/trace_plugin.c tests/c/trace_plugin.h
	@mkdir -p $(@D)
	@$(GCC) $(CHECK_FLAGS) -shared -fPIC $< -o $@ \
		-DQEMU_MAJOR=$$(qemu-aarch64 --version | sed -n '1s/.* version \([0-9]*\).*/\1/p')

# This CPU has no SVE, whose accesses QEMU may keep from a plugin.
check-arm-constant-time: $(CHECKS)/arm/traced $(CHECKS)/trace_plugin.so
	qemu-aarch64 -cpu neoverse-n1 -plugin $(word 2,$^) $< $(ARM_TRACED_SAMPLE)

check-arm-wiping: $(CHECKS)/arm-unwiped/wiping $(CHECKS)/arm/wiping
	qemu-aarch64 -cpu neoverse-n1 $(word 1,$^) $(ARM_WIPING_SAMPLE)
	qemu-aarch64 -cpu neoverse-n1 $(word 2,$^) $(ARM_WIPING_SAMPLE)

check-arm-dit: $(CHECKS)/arm/dit
	qemu-aarch64 -cpu max $< present
	qemu-aarch64 -cpu neoverse-n1 $< absent
