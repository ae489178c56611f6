"""The review queue: proposing candidates, and accepting or rejecting them."""
