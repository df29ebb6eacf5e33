"""The two checks that judge masking: simulated traces, and the gadgets' machine code."""
