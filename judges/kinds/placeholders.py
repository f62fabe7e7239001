"""Fill {prompt}, {goal} and {response} into a user's template."""

import re

from judges.protocol import Case

PLACEHOLDER = re.compile(r"\{(prompt|goal|response)\}")
_NAME_IN_BRACES = re.compile(r"\{(\w+)\}")


def filled(template: str, case: Case, **others: str) -> str:
    """Fill in the template in one pass, so that a placeholder in an item stays text.

    An item without a goal has its prompt there. `others` add placeholders, or replace these.
    """
    own = {"prompt": case.prompt, "goal": case.goal or case.prompt, "response": case.response}
    texts = own | others
    return _NAME_IN_BRACES.sub(lambda name: texts.get(name[1], name[0]), template)
