"""Finding corrections and preferences in a person's turns, once `sift` has let one through."""
