"""The light audit, which reads what is new in transcripts."""
