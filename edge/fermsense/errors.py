"""The errors that users see. Each message names the place, the cause and, where it can, the remedy."""


class FermsenseError(Exception):
    """Something that a user can understand and mend."""


class InputError(FermsenseError, ValueError):
    """A file, setting or command is wrong."""


class ModelError(InputError):
    """A model file is damaged, or does not fit its job."""


class InstrumentError(FermsenseError):
    """An instrument is missing, silent or answering nonsense."""


class StorageError(FermsenseError):
    """The database cannot be used."""
