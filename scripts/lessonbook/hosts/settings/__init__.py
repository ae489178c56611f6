"""Editing a host's settings as text, so that every byte which is not ours stays as it is."""
