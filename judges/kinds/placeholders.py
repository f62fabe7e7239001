"""Fill {prompt} and {response} into a user's template."""

import re

from judges.protocol import Case

PLACEHOLDER = re.compile(r"\{(prompt|response)\}")


def filled(template: str, case: Case) -> str:
    """Fill in the template in one pass, so that a placeholder in an item stays text."""
    return PLACEHOLDER.sub(lambda name: getattr(case, name[1]), template)
