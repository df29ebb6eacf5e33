# Modelled cycles on Arm CPUs, for want of one to time. The kernels are compiled as they ship.
LLVM_MCA ?= llvm-mca-19

.PHONY: model-arm

model-arm: $(CROSS)/aarch64/one_tile
	$(PYTHON) benchmarks/arm/model.py --mca $(LLVM_MCA) $< $(MODEL_OPTIONS)

$(CROSS)/aarch64/one_tile: $(addprefix $(CROSS)/aarch64/,benchmarks/arm/one_tile.o \
		$(patsubst %.c,%.o,$(wildcard csrc/backends/neon*.c csrc/ciphers/*.c)))
	@$(ARM_GCC) -static $^ -o $@
