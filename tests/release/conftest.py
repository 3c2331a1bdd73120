import os

import pytest


@pytest.fixture(scope="session")
def is_recording():
    """Set by `make record`, which adds what is new to the records here and never changes what they have."""
    return os.environ.get("WALNUT_RECORD") == "1"
