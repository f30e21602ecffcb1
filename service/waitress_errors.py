"""Requests that waitress refuses before the app sees them are answered as problems too."""

from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from service.bodies import BATCH_BYTES, too_large
from service.problems import PROBLEM_JSON
from workers.problems import problem

MOST_BUFFERED = 2 * BATCH_BYTES
"""Waitress reads a whole body before the app may refuse it. Past this it hangs up, which some clients report badly."""


class ProblemTask(ErrorTask):
    def execute(self) -> None:
        error = self.request.error
        detail = too_large(BATCH_BYTES).description if error.code == 413 else error.body
        body = problem(error.code, str(detail)).body
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", PROBLEM_JSON))
        self.set_close_on_finish()
        self.write(body)


class ProblemChannel(HTTPChannel):
    error_task_class = ProblemTask
