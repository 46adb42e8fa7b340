"""The errors whose message is all that a user needs. The command line prints them without a traceback."""


class OdexpError(Exception):
    """The base of every error that the user can put right."""


class InputError(OdexpError, ValueError):
    """A file or array can't be used. The message names it and the cause."""


class SettingError(OdexpError, ValueError):
    """A setting is unknown or impossible. The message names it and the valid choices."""


class NotApplicable(OdexpError):
    """The settings are valid, but the data at hand can't support them.

    Raise it in `fit` or `detect`, and a sweep skips that cell and records the message as the reason.

    Examples
    --------
    >>> raise NotApplicable("the dataset has no outlines of the cup")
    Traceback (most recent call last):
    odexp.core.errors.NotApplicable: the dataset has no outlines of the cup
    """


class NotInstalled(InputError):
    """A dataset or an optional package is not on this machine. The message says how to get it."""
