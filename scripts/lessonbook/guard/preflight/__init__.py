"""Reading a request before the agent does: what it leaves implicit, and whether it contradicts itself."""
