"""What happens inside an agent: answering its hooks quickly, and never getting in its way."""
