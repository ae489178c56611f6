"""The approval queue, the ladder, and promoting lessons into the user's files."""
