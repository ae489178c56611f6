"""Lint, the rubric, and the ratchet that keeps only the edits that measure better."""
