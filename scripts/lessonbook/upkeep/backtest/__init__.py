"""What Lessonbook would have done in past sessions."""
