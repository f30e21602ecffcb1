"""The tables of a fit's result, described for the OpenAPI document."""

from marshmallow import Schema, fields

from schemas.results import flag, number, records, text


class FitSchema(Schema):
    model = text("The model's name, or `chance`.")
    temperature = number("At a density of 0, under the `density` response. Null where guessing fits best.", True)
    density_slope = number("How much the temperature rises for each unit of density.", True)
    exponent = number("Of the `power` and `signed_power` responses.", True)
    lapse = number("The share of choices made at random, if that was fitted.", True)
    grid = number("The best value of the model's own parameter, if it has a grid.", True)
    log_likelihood = number("Of the judgments, at the best fit.")
    bic = number("-2 log-likelihood + parameters * log(judgments). Lower is better.")
    cv_log_likelihood = number("Summed over held-out folds, or a participant's trials. Null with under two.", True)
    pearson = number("For ratings: of the mapped prediction with each question's mean rating.", True)
    spearman = number("For ratings: the same, of their ranks.", True)


class ParameterSchema(Schema):
    model = text("The model's name, or `chance`.")
    parameter = text("Such as `temperature`, `coefficient`, or `ratio` (to the first feature's coefficient).")
    feature = text("For a coefficient or a ratio: whose it is.", True)
    estimate = number("At the best fit. Null if infinite.", True)
    low = number("The start of its 95% interval. Null if unbounded or not known.", True)
    high = number("The end of that interval.", True)


class DifferenceSchema(Schema):
    model = text("One model.")
    rival = text("One that is listed before it.")
    bic = number("The model's BIC less the rival's.")
    bic_low = number("The start of its 95% interval.", True)
    bic_high = number("The end of that interval.", True)
    cv_log_likelihood = number("The model's less the rival's.", True)
    cv_low = number("The start of its 95% interval.", True)
    cv_high = number("The end of that interval.", True)


class _Personal(Schema):
    participant = fields.Raw(
        required=True, metadata={"type": ["string", "integer"], "description": "Whose judgments these are, as given."}
    )


class ParticipantFitSchema(_Personal, FitSchema):
    best_by_bic = flag("Whether this model has the participant's lowest BIC.")
    best_by_cv = flag("Whether this model has the participant's highest held-out log-likelihood.")


class ParticipantParameterSchema(_Personal, ParameterSchema):
    pass


class ResultSchema(Schema):
    models = records(FitSchema, "Each model, fitted to everyone together.")
    parameters = records(ParameterSchema, "The parameters of those fits.")
    differences = records(DifferenceSchema, "Each pair of those fits.")
    participants = records(ParticipantFitSchema, "Each model, fitted to each participant.")
    participant_parameters = records(ParticipantParameterSchema, "The parameters of those fits.")
    version = text("The version of the engine that answered.")
