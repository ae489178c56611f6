"""Finding out what is wrong with a workspace's store and hooks, and how to mend it."""
