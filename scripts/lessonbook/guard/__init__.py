"""The guard: enforced lessons, request preflight, the tool gate and its trail."""
