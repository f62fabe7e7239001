"""Read what the user gave as --db."""

from pathlib import Path

from sqlalchemy import URL, exc, make_url

from db.errors import InputError, NoDatabaseError, Option


def parse_location(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError) as error:
        raise InputError(
            "The database URL cannot be read. Use postgresql://USER@HOST/NAME."
        ) from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite":
        return parse_location(url.database or "")
    raise InputError(
        f"{url.drivername}:// databases are not supported. Use a file path or postgresql://."
    )


def file_of(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def name_of(location: str) -> str:
    """For messages: never holds a password."""
    if "://" not in location:
        return location
    url = parse_location(location)
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def check_path(path: Path, name: str, create: bool) -> None:
    if path.is_dir():
        raise InputError(f"The database must be a file, but {name!r} is a folder.")
    if not path.exists() and not create:
        raise NoDatabaseError(
            f"There is no database at {name}.",
            ("Import a file first, or name another with ", Option("db"), "."),
        )
    if not path.parent.is_dir():
        raise InputError(f"The database {name} cannot be created: its folder does not exist.")
