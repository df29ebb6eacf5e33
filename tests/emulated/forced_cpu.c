/* For the control: linked with --wrap, it claims that the CPU can run every back end. */
unsigned __wrap_ltbulk_cpu_levels(void);
unsigned __wrap_ltbulk_cpu_levels(void) { return ~0u; }
