"""Skills: where they are, how they fare in use, and guarded edits to them."""
