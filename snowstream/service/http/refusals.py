"""Why a request gets no prediction."""

from http import HTTPStatus

from snowstream.errors import Rejected, SnowstreamError


class Refusal(SnowstreamError):
    """It becomes the response. `kind` is for programs, and the text for people."""

    def __init__(self, status: HTTPStatus, kind: str, text: str, index: int | None = None) -> None:
        super().__init__(text)
        self.status = status
        self.body = {"error": kind, "message": text, **({} if index is None else {"index": index})}

    @staticmethod
    def of(error: Rejected, index: int | None = None) -> "Refusal":
        """With `index`, the message is that one of an array."""
        text = str(error)
        if error.kind == "schema_registry":
            text = "the message has Schema Registry framing. Over HTTP, send it as JSON."
        where = "" if index is None else f"Message {index}, counting from 0: "
        return Refusal(HTTPStatus.BAD_REQUEST, error.kind, where + text, index)


def too_large(text: str) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", text)
