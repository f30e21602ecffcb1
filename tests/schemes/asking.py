"""A posterior request answered in this process, as a client would read it."""

import orjson

from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from schemas import posterior as schema


def plain(document):
    return orjson.loads(orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY))


def question_of(body):
    return schema.RequestSchema().load(plain(body))


def ask(body):
    question = question_of(body)
    return plain(schema.result(question, posterior(question, Meter())))


def link_chances(result):
    """By cause, effect and relation."""
    relations = ("generative", "preventative")
    return {(link["cause"], link["effect"], kind): link[kind] for link in result["links"] for kind in relations}
