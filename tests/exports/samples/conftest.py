from itertools import count

import pytest

from db.scratch import scratch_study, stored_bytes
from tests.exports.samples.guided import draw, fill, label_truly, make


@pytest.fixture(autouse=True)
def _same_items_in_any_order_of_tests():
    """A draw follows from the items' keys, and so from their prompts' numbers."""
    make.numbers = count()


@pytest.fixture(scope="session")
def _labelled_database():
    make.numbers = count()
    with scratch_study() as study:
        ada, _ = fill(study)
        draw(study, 400)
        label_truly(ada)
        return stored_bytes(study)


@pytest.fixture
def labelled(_labelled_database):
    """A study of its own, with a guided sample of 400 items that Ada has labelled."""
    with scratch_study(_labelled_database) as study:
        yield study
