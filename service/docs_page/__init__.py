"""The page at /docs: Swagger UI, served from its installed package so that it loads nothing from outside."""

from pathlib import Path

import flask_swagger_ui
from flask import Blueprint, Response, send_from_directory

_HERE = Path(__file__).parent
_SWAGGER_UI = Path(flask_swagger_ui.__file__).parent / "dist"
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"

docs_routes = Blueprint("docs", __name__)


@docs_routes.get("/docs")
def page() -> Response:
    response = send_from_directory(_HERE, "index.html")
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@docs_routes.get("/docs/<any('start.js', 'swagger-ui-bundle.js', 'swagger-ui.css', 'favicon-32x32.png'):name>")
def asset(name: str) -> Response:
    return send_from_directory(_HERE if name == "start.js" else _SWAGGER_UI, name)
