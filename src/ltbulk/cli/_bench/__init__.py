"""``ltbulk bench``."""
