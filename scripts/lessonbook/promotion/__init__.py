"""The lifecycle, the promotion queue, routing and the ladder."""
