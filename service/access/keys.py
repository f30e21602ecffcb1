"""API keys. Only their digests are kept, and no message quotes the settings that they come from."""

import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from service.access.addresses import origin_of
from workers.settings import BadSetting, Settings

SHORTEST_SECRET = 16
"""Wrong guesses are not slowed, so only length protects a secret."""

_SECRET_KEY = re.compile(r"(?P<name>[\w.@-]{1,64}):(?P<token>[!-~]+)", re.ASCII)
_PUBLIC_KEY = re.compile(r"(?P<name>[\w.@-]{1,64}):(?P<token>[\w.~+/=-]+):(?P<origins>.+)", re.ASCII)


class Key(NamedTuple):
    name: str
    digest: bytes
    origins: frozenset[str]
    """Only a public key has any."""


def find_key(keys: Sequence[Key], token: str) -> Key | None:
    """Every key is compared, in constant time and at one length, so that the time taken gives nothing away."""
    digest = _digest(token)
    matches = [key for key in keys if hmac.compare_digest(key.digest, digest)]
    return matches[0] if matches else None


def read_keys(settings: Settings) -> tuple[Key, ...]:
    secret = [_secret_key(entry) for entry in _entries("API_KEYS", settings.api_keys, _SECRET_KEY, "name:secret")]
    public = [
        Key(entry["name"], _digest(entry["token"]), read_origins("PUBLIC_KEYS", entry["origins"].split()))
        for entry in _entries("PUBLIC_KEYS", settings.public_keys, _PUBLIC_KEY, "name:key:https://your.site")
    ]
    if shared := {key.name for key in secret} & {key.name for key in public}:
        raise BadSetting(f"A public and a secret key are both named {min(shared)}, and would share work. Rename one.")
    owners: dict[bytes, str] = {}
    for key in secret + public:
        if key.digest in owners:
            raise BadSetting(f"The keys named {owners[key.digest]} and {key.name} are the same. Give each its own.")
        owners[key.digest] = key.name
    return (*secret, *public)


def read_origins(setting: str, urls: Sequence[str]) -> frozenset[str]:
    try:
        return frozenset(map(origin_of, urls))
    except ValueError:
        raise BadSetting(
            f"CAUSALTIME_{setting}: an origin is a scheme and a host, with any port but no path or wildcard, "
            "such as https://run.example.org or http://localhost:3000."
        ) from None


def _secret_key(entry: re.Match[str]) -> Key:
    if len(entry["token"]) < SHORTEST_SECRET:
        raise BadSetting(
            f"CAUSALTIME_API_KEYS: the secret of {entry['name']} is under {SHORTEST_SECRET} characters, and could be "
            "guessed. Make one with `openssl rand -hex 24`."
        )
    return Key(entry["name"], _digest(entry["token"]), frozenset())


def _entries(setting: str, text: str, pattern: re.Pattern[str], form: str) -> Iterator[re.Match[str]]:
    for place, entry in enumerate(text.removesuffix(",").split(",") if text else (), 1):
        if not (match := pattern.fullmatch(entry.strip())):
            raise BadSetting(
                f"CAUSALTIME_{setting}: entry {place} is not of the form {form}. Separate entries by commas. "
                "A name has up to 64 letters, digits and . _ @ -, and a key is ASCII with no spaces."
            )
        yield match


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
