"""The daily digest: a note of what happened, in which each line names its source."""
