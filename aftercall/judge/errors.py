"""Why a request gave no verdict. None of these is ever recorded as "unmet"."""


class JudgeError(Exception):
    """The message is for the user. Unless a subclass says otherwise, it costs the call an attempt."""


class BadAnswer(JudgeError):
    """The model answered, but not with verdicts."""


class Refused(JudgeError):
    """The same request can never succeed, so the call fails at once."""


class TooLong(Refused):
    pass


class Suspect(JudgeError):
    """Either the provider or this call is at fault. A probe tells which."""


class Throttled(JudgeError):
    """Costs a wait and no attempt."""

    def __init__(self, message: str, wait_seconds: float) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds
