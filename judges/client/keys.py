"""Keep a server's keys from being sent to an endpoint that someone names in the browser.

Someone at the command line has the keys anyway.
"""

from db.access import Access
from db.collecting.plans import addresses_in_database
from db.errors import Command, InputError
from db.judging.versions import settings_in_database
from judges.client.address import Address

_MAKERS = {
    "OPENAI_API_KEY": "https://api.openai.com",
    "OPENROUTER_API_KEY": "https://openrouter.ai",
}


def require_own_endpoint(access: Access, address: Address, *, may_set_up: bool = True) -> None:
    """Raise if someone in a browser would send a key to an endpoint that it is not set up for.

    `may_set_up` lets a key that no judge or collection uses yet be given its endpoint.
    """
    if access.person_id is None or address.api_key_env is None:
        return
    variable = address.api_key_env.upper()  # Windows reads a variable's name in any case.
    stored = [*settings_in_database(access), *addresses_in_database(access)]
    known = filter(None, map(Address.among, stored))
    origins = {other.origin for other in known if (other.api_key_env or "").upper() == variable}
    if address.origin in origins or address.origin == _MAKERS.get(variable):
        return
    if origins:
        raise InputError(
            f"{address.api_key_env} is set up for another endpoint, and is not sent anywhere else. "
            "Use another variable, or do this from the command line."
        )
    if not may_set_up:
        raise InputError(
            f"On a shared server, {address.api_key_env} must first be used with its endpoint from "
            "the command line, so that a page cannot send the key elsewhere.",
            ("Use ", Command("judge add"), " or ", Command("collect"), "."),
        )
