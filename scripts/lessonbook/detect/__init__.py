"""Pure functions that find corrections, mistakes and their fixes in events."""
