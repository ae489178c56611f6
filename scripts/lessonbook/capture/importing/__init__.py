"""Read lessons that were kept elsewhere: one reader for each format, one way into the store."""
