"""The interface of self-improving-compound's memory-pipeline.py."""
