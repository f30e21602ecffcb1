"""The checks that every request passes before its route sees it."""

import asyncio
import re
from functools import lru_cache
from typing import Any

from flask import Flask, Request, Response, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from service.access.addresses import client_of, is_loopback
from service.access.keys import Key, find_key
from service.access.policy import HOW_TO_SHARE, Policy
from service.caller import KEY
from workers.settings import Settings

_PROBES = frozenset({"service.healthz", "service.readyz"})
_PAGES = frozenset({"workbench", "docs", "api-docs"})
"""Blueprints that hold nobody's data. They load without a key, so that one can be typed in."""

_FORWARDING = frozenset(
    f"HTTP_{header}"
    for header in (
        *("FORWARDED", "VIA", "X_REAL_IP", "X_CLIENT_IP", "TRUE_CLIENT_IP", "CF_CONNECTING_IP"),
        *(f"X_FORWARDED_{part}" for part in ("FOR", "HOST", "PORT", "PREFIX", "PROTO", "SERVER")),
    )
)


def guard(app: Flask, settings: Settings) -> None:
    policy = Policy.of(settings)
    app.before_request(Gate(policy, settings).admit)
    if policy.origins:
        _allow_origins(app, policy.origins)


class Gate:
    def __init__(self, policy: Policy, settings: Settings) -> None:
        self._policy = policy
        self._allows_host = lru_cache(64)(policy.allows_host)
        if any(key.origins for key in policy.keys):
            from service.access.rates import RateLimit

            self._rate_limit = RateLimit(settings)

    async def admit(self) -> Response | None:
        policy, environ, endpoint = self._policy, request.environ, request.endpoint
        if endpoint in _PROBES and not policy.private:
            return None  # A load balancer's probe comes with any Host.
        if policy.private and not (is_loopback(environ.get("REMOTE_ADDR", "")) and _FORWARDING.isdisjoint(environ)):
            raise Forbidden(f"This service answers only its own machine, and not through a proxy. {HOW_TO_SHARE}")
        if not self._allows_host(environ.get("HTTP_HOST", "localhost")):
            raise Forbidden("The service does not go by the name in the Host header. See CAUSALTIME_ALLOWED_HOSTS.")
        if environ["REQUEST_METHOD"] == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in environ:
            self._check_page(environ)
            return Response(status=204)  # A preflight never carries a key.
        if policy.keys:
            if request.blueprint not in _PAGES:
                environ[KEY] = key = self._key_of(environ)
                if key.origins:
                    await asyncio.to_thread(self._check_public_use, key, request)
        elif environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            self._check_page(environ)
        return None

    def _check_page(self, environ: dict[str, Any]) -> None:
        """A browser lets any page post a form anywhere, but says where the page is from."""
        origin, site = environ.get("HTTP_ORIGIN"), environ.get("HTTP_SEC_FETCH_SITE")
        if site:
            foreign = site not in ("same-origin", "none")
        else:
            foreign = origin is not None and origin.partition("://")[2] != environ.get("HTTP_HOST")
        if foreign and not self._policy.allows_origin(origin or ""):
            raise Forbidden("A page from another origin may not call this service. See CAUSALTIME_CORS_ORIGINS.")

    def _key_of(self, environ: dict[str, Any]) -> Key:
        scheme, _, token = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            detail = "This service needs a key. Send the header Authorization: Bearer YOUR_KEY."
        elif key := find_key(self._policy.keys, token.strip()):
            return key
        else:
            detail = "The key is not known here. Send the key alone, without its name."
        raise Unauthorized(detail, www_authenticate=WWWAuthenticate("Bearer", {"realm": "causaltime"}))

    def _check_public_use(self, key: Key, asked: Request) -> None:
        # A browser names no origin when a page reads from its own, as it does if one proxy serves both.
        own = f"https://{asked.host}" if asked.headers.get("Sec-Fetch-Site") == "same-origin" else None
        if (asked.origin or own) not in key.origins:
            raise Forbidden("This public key works only from pages at the origins that it was issued for.")
        client = client_of(asked.remote_addr or "", asked.headers.get("X-Forwarded-For", ""), self._policy.proxies)
        self._rate_limit.count(key.name, client)
        if asked.url_rule and asked.blueprint != "jobs" and asked.endpoint != "service.info":
            raise Forbidden("A public key is good only for small live calls and for polling or cancelling them.")


def _allow_origins(app: Flask, origins: frozenset[str]) -> None:
    from flask_cors import CORS

    CORS(
        app,
        origins="*" if "*" in origins else [re.compile(re.escape(origin) + r"\Z") for origin in origins],
        methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "Content-Type", "Prefer", "X-Request-ID"],
        expose_headers=["Content-Disposition", "Location", "Retry-After", "WWW-Authenticate", "X-Request-ID"],
        max_age=7200,
        always_send=False,
        allow_private_network=True,
    )
