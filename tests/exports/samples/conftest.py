from itertools import count

import pytest

from tests.exports.samples.guided import make


@pytest.fixture(autouse=True)
def _same_items_in_any_order_of_tests():
    """A draw follows from the items' keys, and so from their prompts' numbers."""
    make.numbers = count()
