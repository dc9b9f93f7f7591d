from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """Find a file of the real data, which is kept beside the checkout; skip where it is absent."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"{name} is not beside the checkout")
        return SHARED / name

    return find
