"""The heavy audit: what capture missed, what failed, and the care of the store itself."""
