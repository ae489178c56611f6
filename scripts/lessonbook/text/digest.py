"""Short, stable hashes of text."""

from __future__ import annotations

from hashlib import blake2b


def digest(*parts: str, length: int = 16) -> str:
    """Return `length` hex digits that identify the parts, in order."""
    data = "\0".join(parts).encode("utf-8", "surrogatepass")
    return blake2b(data, digest_size=length // 2).hexdigest()
