"""Errors a user can act on. Each message is one line with cause and remedy, and no message text."""


class SpamloopError(Exception):
    """Base of every error that spamloop raises on purpose."""


class ConfigError(SpamloopError, ValueError):
    """A setting is unknown or impossible."""


class InputError(SpamloopError, ValueError):
    """A message, label, file or argument cannot be used."""


class NotFoundError(SpamloopError, LookupError):
    """No stored message or model version has that id."""


class NoModelError(SpamloopError):
    """The database has no model to score with."""


class TrainingError(SpamloopError, ValueError):
    """The labels cannot give a model."""


class StorageError(SpamloopError):
    """The database cannot be opened or used."""


class NoDatabaseError(StorageError):
    """The database has not been started yet."""


class StorageUnavailableError(StorageError):
    """The database is locked, full or unreachable. The same call may succeed later."""


def safe_cause(error: BaseException) -> str:
    """What may be logged of an error. Only our own are known not to quote a message."""
    return str(error) if isinstance(error, SpamloopError) else type(error).__name__


class BrokerError(SpamloopError):
    """The message broker is unreachable, or refuses what it is asked."""
