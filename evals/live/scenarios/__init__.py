"""One module for each scenario. Adding a module adds its rows to the table.

A module has `HOSTS`, the hosts that it applies to, and `run(stage)`, which yields a `Check` for each claim.
Each run gets a `Stage` of its own.
"""
