"""The one exception for mistakes in what a user passed in."""


class InputError(ValueError):
    """Input that breaks a rule. The message names the value, the rule and a way out."""
