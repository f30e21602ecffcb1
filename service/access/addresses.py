"""Hosts, origins and client addresses."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_USUAL_PORTS = {"http": 80, "https": 443}


@lru_cache(1024)
def address_of(text: str) -> Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else host == "localhost"


def host_name(authority: str) -> str:
    """`Example.org:443` gives `example.org`, and `[::1]:80` gives `::1`. What is no host gives ''."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return ""
    return (parts.hostname or "").removesuffix(".") if parts.netloc == authority and "@" not in authority else ""


def origin_of(url: str) -> str:
    """The origin as a browser spells it. Raises ValueError if the URL is more or less than an origin."""
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna").decode()
    extras = parts.path.strip("/") or parts.query or parts.fragment or parts.username
    if parts.scheme not in _USUAL_PORTS or not host or "*" in host or extras:
        raise ValueError(url)
    port = "" if parts.port in (None, _USUAL_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def client_of(peer: str, forwarded_for: str, proxies: Sequence[Network]) -> str:
    """The nearest hop that is not a trusted proxy. Whatever comes before it in X-Forwarded-For, it may have made up."""
    client, hops = address_of(peer), forwarded_for.split(",")
    while client and hops and any(client in network for network in proxies):
        hop = hops.pop().strip()
        # Some proxies add the client's port.
        if not (earlier := address_of(hop) or address_of(host_name(hop))):
            break
        client = earlier
    # One IPv6 subscriber has a whole /64 to choose from.
    return str(IPv6Network((int(client), 64), strict=False) if isinstance(client, IPv6Address) else client or peer)
