"""Where the skill's other files are: beside the package in a checkout, inside it in a wheel."""

from __future__ import annotations

import os

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def path(*parts: str) -> str:
    """A path under the skill's root, such as `path("learning-template")`."""
    bundled = os.path.join(PACKAGE, "bundled")
    root = bundled if os.path.isdir(bundled) else os.path.dirname(os.path.dirname(PACKAGE))
    return os.path.join(root, *parts)
