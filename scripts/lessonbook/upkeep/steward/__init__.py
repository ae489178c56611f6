"""The steward: it inspects the files that an agent reads, and mends only the lines that Lessonbook wrote."""
