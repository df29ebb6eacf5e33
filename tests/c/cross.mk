# Other CPUs, under QEMU.
.PHONY: check-cpus

check-cpus: check-neon
