"""What became of each lesson: shown, followed or repeated."""
