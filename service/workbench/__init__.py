"""The page at /. It is static, and reaches the service only through the public API."""

from pathlib import Path

from flask import Blueprint, Response, send_from_directory

_STATIC = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

workbench_routes = Blueprint("workbench", __name__)


@workbench_routes.get("/")
def page() -> Response:
    return asset("index.html")


@workbench_routes.get("/workbench/<path:name>")
def asset(name: str) -> Response:
    # Browsers run a module only under its own type, which Windows's registry often gets wrong.
    response = send_from_directory(_STATIC, name, mimetype="text/javascript" if name.endswith(".js") else None)
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    return response
