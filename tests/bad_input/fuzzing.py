"""Schemathesis, as the tests and the benchmark run it."""

import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
"""Not that every request which fits the document is accepted, or the reverse: a schema cannot say that an event must
lie within its timeline, and a lone value is taken for a list on purpose."""


def fuzz(service, folder, *options):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", f"--checks={CHECKS}"]
    command += ["--seed=1", "--generation-database=none", "--suppress-health-check=all", "--warnings=off", "--no-color"]
    return subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)
