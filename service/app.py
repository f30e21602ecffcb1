"""The Flask app."""

from apispec.ext.marshmallow import MarshmallowPlugin
from flask_smorest import Api

from service import openapi
from service.access.gate import guard
from service.batches import batch_routes
from service.docs_page import docs_routes
from service.health import health_routes
from service.http.async_flask import AsyncFlask
from service.jobs import job_routes
from service.monitoring.requests import watch_requests
from service.monitoring.scrape import metrics_routes
from service.problems import handle_errors
from service.tables import table_routes
from service.waiting import WaitingRoom
from service.workbench import workbench_routes
from workers.intake import Intake


class ProblemApi(Api):
    DEFAULT_ERROR_RESPONSE_NAME = None
    """Routes describe their own errors, which are problem documents."""


def create_app(intake: Intake, room: WaitingRoom) -> AsyncFlask:
    app = AsyncFlask(__name__, static_folder=None)
    app.config.update(
        API_TITLE="causaltime", API_VERSION=intake.version, OPENAPI_VERSION="3.1.0", OPENAPI_URL_PREFIX="/"
    )
    spec = {
        "marshmallow_plugin": MarshmallowPlugin(schema_name_resolver=openapi.schema_name),
        "info": {"description": "What caused what, from the timing of events."},
        **openapi.SECURITY,
    }
    api = ProblemApi(app, spec_kwargs=spec)
    scoring = job_routes(intake, room), batch_routes(intake, room), table_routes
    for routes in (*scoring, health_routes(intake), metrics_routes(intake)):
        api.register_blueprint(routes)
    app.register_blueprint(docs_routes)
    app.register_blueprint(workbench_routes)
    watch_requests(app)
    guard(app, intake.settings)
    handle_errors(app)
    return app
