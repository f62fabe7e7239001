"""Read a request's body and choose an error's status, for the card's and sign-in's routes."""

from starlette.requests import ClientDisconnect, Request

from db.errors import InputError, JudgedriftError, NotAllowedError, StorageError

LARGEST_BODY = 256 * 1024


async def read_body(request: Request) -> bytes:
    body = b""
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_BODY:
                raise InputError(f"The body is over {LARGEST_BODY:,} bytes.")
    except ClientDisconnect as error:
        raise InputError("The request was cut short.") from error
    return body


def status_of(error: JudgedriftError) -> int:
    if isinstance(error, StorageError):
        return 503
    return 403 if isinstance(error, NotAllowedError) else 400
