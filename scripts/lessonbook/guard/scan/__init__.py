"""The scan of tool descriptions for hidden characters, look-alikes and planted instructions."""
