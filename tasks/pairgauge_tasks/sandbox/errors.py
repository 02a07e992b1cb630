"""The errors of the protocol."""

import time


class ApiError(Exception):
    """An error reply, with its HTTP status and JSON body."""

    def __init__(self, kind: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"__type": kind, "Message": message}


class TurkError(ApiError):
    """A RequestError, which carries a code of its own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__("RequestError", f"{message} ({time.time_ns() // 1_000_000})")
        self.code = code
        self.body["TurkErrorCode"] = f"AWS.MechanicalTurk.{code}"


class ParameterError(ApiError):
    """A parameter that the protocol does not allow."""

    def __init__(self, message: str) -> None:
        super().__init__("ParameterValidationError", message)
