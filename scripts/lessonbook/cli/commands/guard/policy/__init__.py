"""Set, show or clear the allowlist of tools."""
