"""``ltbulk selftest``."""
