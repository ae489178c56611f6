"""What memory-pipeline.py does: its cursor, its free-text rows and its old files."""
