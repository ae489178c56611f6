"""Choosing and wording the lessons that an agent is shown. Nothing here writes."""
