"""Why a request gave no verdict. None of these is ever recorded as "unmet"."""

from aftercall.schema.features.jobs import Ending


class JudgeError(Exception):
    """The message is for the user. Unless a subclass says otherwise, it costs the call an attempt."""

    ending = Ending.INTERNAL_ERROR
    """How a job ends if this is its last error."""


class BadAnswer(JudgeError):
    """The model answered, but not with verdicts."""

    ending = Ending.BAD_ANSWER


class Refused(JudgeError):
    """The same request can never succeed, so the call fails at once."""

    ending = Ending.FILTERED


class TooLong(Refused):
    ending = Ending.TOO_LONG


class NotStored(Refused):
    """The store can never take the result."""

    ending = Ending.INTERNAL_ERROR


class Suspect(JudgeError):
    """Either the provider or this call is at fault. A probe tells which."""

    ending = Ending.PROVIDER_ERROR


class OutputWasted(Suspect):
    """The model reached the output limit before it began to answer."""

    ending = Ending.BAD_ANSWER


class Paused(JudgeError):
    """The request was not sent, or failed for no fault of the call. It costs no attempt."""


class Throttled(JudgeError):
    """Costs a wait and no attempt."""

    ending = Ending.THROTTLED

    def __init__(self, message: str, wait_seconds: float, *, alone: bool = False) -> None:
        """`alone` means that the provider had room for other requests, so this one may never fit its quota."""
        super().__init__(message)
        self.wait_seconds = wait_seconds
        self.alone = alone
