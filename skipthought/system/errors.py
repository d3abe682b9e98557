"""The errors that the command prints as one message, with no traceback."""


class UserError(ValueError):
    """A mistake in a path, setting or file. The message says what to do about it."""


class TrainingError(RuntimeError):
    """Training cannot go on. The last checkpoint and the best bundle are unharmed."""


class ExportError(RuntimeError):
    """An export failed, or did not give the model's own vectors, and was not kept."""
