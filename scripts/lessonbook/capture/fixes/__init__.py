"""Finding and wording the call that fixed a failure."""
