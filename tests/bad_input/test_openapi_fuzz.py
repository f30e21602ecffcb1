"""Requests drawn from the OpenAPI document, valid and not, sent to a running service."""

from tests.bad_input.fuzzing import fuzz


def test_no_request_gets_a_server_error_or_an_answer_that_the_document_does_not_describe(embedded, tmp_path):
    run = fuzz(embedded, tmp_path, "--phases=examples,fuzzing", "--max-examples=12", "--no-shrink")
    assert run.returncode == 0, run.stdout
