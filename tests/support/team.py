"""Sign people in, as a shared server would."""

import sys

from db.people.sign_in import find_sign_ins, use_link
from db.people.team import invite

SERVE_TEAM = [sys.executable, "-m", "judgedrift", "serve", "--team", "--port"]


def sign_in(study, name, role):
    """The person's access, and their cookie's name and value."""
    opened, secret = use_link(study.database, invite(study, name, role))
    return find_sign_ins(study.database, [secret])[opened.uid], (f"judgedrift-{opened.uid}", secret)
