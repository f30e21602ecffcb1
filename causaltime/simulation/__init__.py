"""The generative story of the event model, told forwards. It shares no formula with the likelihoods."""
