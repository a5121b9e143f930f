import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public corpora, which the project may not ship."""
    folder = os.environ.get("UNTAMPER_TEST_DATA")
    if not folder:
        pytest.skip("UNTAMPER_TEST_DATA is not set")
    return Path(folder)
