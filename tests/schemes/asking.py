"""A posterior request answered in this process, as a client would read it."""

import numpy as np
import orjson

from causaltime import Options
from causaltime.inference import admission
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


def asked(timelines, hypotheses, model, options=None, scheme="event"):
    return admission.ask(timelines, hypotheses, model, options or Options(), scheme)


def gamma_links(links):
    """For `Values`, from [draw, family, cause, (delay mean, shape, strength, window mean, shape, strength)]."""
    return np.ascontiguousarray(np.insert(np.array(links, float), [0, 3], 0.0, axis=-1)[:, :, np.newaxis])
