"""The adapter for Hermes Agent."""
