"""Programs that only some tests need."""

import os
import shutil

import pytest


def program(name, package):
    """Its path. Without it a test is skipped, except in CI, where it fails."""
    found = shutil.which(name)
    if not found:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{name} is not installed (apt-get install {package})")
    return found
