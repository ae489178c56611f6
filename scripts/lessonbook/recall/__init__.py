"""Search, ranking and what an agent is shown."""
