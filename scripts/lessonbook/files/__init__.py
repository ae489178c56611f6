"""Writing files: the guarded writer for a user's, atomic replacement for ours."""
