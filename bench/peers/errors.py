"""The errors that are shown to the user as a message, without a traceback."""


class PeersError(Exception):
    """The command cannot go on: an unreadable file, or no GPU."""


class ProblemError(PeersError):
    """One problem line is malformed, or asks for something that PyTorch cannot express."""
