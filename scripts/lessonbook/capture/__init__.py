"""Ways in: log, import, mine and review."""
