"""The access settings, read and checked."""

from dataclasses import dataclass
from ipaddress import ip_network
from typing import Self

from service.access.addresses import Network, address_of, host_name, is_loopback
from service.access.keys import Key, read_keys, read_origins
from workers.settings import BadSetting, Settings

HOW_TO_SHARE = "Set CAUSALTIME_API_KEYS=name:secret, or CAUSALTIME_OPEN=true to let in anyone who can reach it."


@dataclass(frozen=True)
class Policy:
    keys: tuple[Key, ...]
    open: bool
    hosts: frozenset[str]
    proxies: tuple[Network, ...]
    origins: frozenset[str]
    """Those whose pages may call the service: the listed ones, and the public keys'."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        keys = read_keys(settings)
        if keys and settings.open:
            raise BadSetting("CAUSALTIME_OPEN lets everyone in, but there are keys too. Choose one or the other.")
        listed = _listed(settings.cors_origins)
        origins = frozenset("*") if listed == ["*"] else read_origins("CORS_ORIGINS", listed)
        origins = origins.union(*(key.origins for key in keys))
        hosts = frozenset(host if host == "*" else _host(host) for host in _listed(settings.allowed_hosts))
        try:
            proxies = tuple(ip_network(proxy, strict=False) for proxy in _listed(settings.trusted_proxies))
        except ValueError as error:
            raise BadSetting(f"CAUSALTIME_TRUSTED_PROXIES takes addresses or networks: {error}.") from None
        return cls(keys, settings.open, hosts, proxies, origins)

    @property
    def private(self) -> bool:
        """Whether the service is for this machine's own user alone, as it is by default."""
        return not self.keys and not self.open

    def check_listening(self, host: str) -> None:
        if self.private and not is_loopback(host):
            raise BadSetting(f"Listening on {host or 'every address'} would let other machines in. {HOW_TO_SHARE}")

    def allows_host(self, authority: str) -> bool:
        """A foreign page can point its own name at this machine, and then passes for the service's own page.

        It cannot do that with an address or with localhost, and it gains nothing where a key is needed.
        """
        if "*" in self.hosts or (self.keys and not self.hosts):
            return True
        name = host_name(authority)
        return name in self.hosts or is_loopback(name) or (not self.private and address_of(name) is not None)

    def allows_origin(self, origin: str) -> bool:
        return origin in self.origins or "*" in self.origins


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _host(text: str) -> str:
    if not (name := host_name(text)) or "*" in name:
        raise BadSetting(f"CAUSALTIME_ALLOWED_HOSTS takes whole names such as causal.example.org, not {text!r}.")
    return name
