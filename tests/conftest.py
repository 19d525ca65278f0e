"""The fixtures that several test files use."""

import pytest
from importing import Importer


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)
