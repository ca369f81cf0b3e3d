import itertools

import pytest

import spectro
from tests.support.sounds import QUICK


@pytest.fixture
def make(tmp_path):
    """Make a project of a source."""
    numbers = itertools.count()
    return lambda source, **options: spectro.create(tmp_path / f"project{next(numbers)}", source, **QUICK | options)
