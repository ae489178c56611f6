"""Putting the recurring jobs into a scheduler, running them for it, and telling whether it fires."""
