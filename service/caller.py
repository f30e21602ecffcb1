"""Who is asking."""

import os

from workers.records import Caller


def current_caller() -> Caller:
    return Caller("anyone", request_id=os.urandom(8).hex())
