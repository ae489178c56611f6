"""The adapter for OpenClaw, and for pi, whose session format it shares."""
