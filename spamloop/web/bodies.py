"""What requests may carry, and how it is read."""

import json
from typing import Annotated, Any, Generic, NotRequired, TypeVar
from urllib.parse import parse_qsl

from fastapi.exceptions import RequestValidationError
from pydantic import Field, TypeAdapter, ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from typing_extensions import TypedDict

from spamloop.parsing import Name, NewMessage, Party, Text
from spamloop.records import Category, Label, Scope
from spamloop.stream.group_commit import MAX_GROUP

_T = TypeVar("_T")
_MAX_FORM_FIELDS = 1_000


class TextToScore(TypedDict):
    text: Text
    sender: NotRequired[Name | None]
    account: NotRequired[Party]
    recipient: NotRequired[Party]


class NewReport(TypedDict):
    text: Text
    reporter: NotRequired[Name | None]
    sender: NotRequired[Name | None]


class NewLabel(TypedDict):
    id: Name
    label: Label
    scope: NotRequired[Scope | None]


class NewCategory(TypedDict):
    id: Name
    category: Category


class Undo(TypedDict):
    id: NotRequired[Name | None]


class Restore(TypedDict):
    reviewer: Name


class Rollback(TypedDict):
    version: NotRequired[Annotated[int, Field(strict=True, ge=0, lt=2**31)] | None]


class JsonBody(Generic[_T]):
    """One object or, up to `most`, an array of them.

    The Content-Type is not looked at, so plain `curl -d` works. The Origin check is what keeps
    other sites' forms out.
    """

    def __init__(self, shape: type[_T], example: _T, most: int = 0) -> None:
        self._adapter, self._most = TypeAdapter(shape), most
        one = self._adapter.json_schema()
        schema = {"oneOf": [one, {"type": "array", "items": one, "maxItems": most}]}
        content = {"schema": schema if most else one, "example": example}
        self.openapi: dict[str, Any] = {"requestBody": {"content": {"application/json": content}}}

    def read(self, request: Request) -> tuple[list[_T], bool]:
        """The objects, and whether they came as an array."""
        value = _parsed(request.scope["body"] or b"{}")
        if not (self._most and isinstance(value, list)):
            return [self._checked(value, "body")], False
        if len(value) > self._most:
            raise HTTPException(
                413, f"The array has {len(value):,} items; the limit is {self._most:,}. Split it."
            )
        return [self._checked(item, "body", row) for row, item in enumerate(value)], True

    def _checked(self, value: object, *place: str | int) -> _T:
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            faults = [{"loc": place + f["loc"], "msg": f["msg"]} for f in error.errors()]
            raise RequestValidationError(faults) from None


MESSAGES = JsonBody[NewMessage](
    NewMessage, {"text": "Claim your fr33 prize now", "id": "m1"}, MAX_GROUP
)
TRIALS = JsonBody[TextToScore](TextToScore, {"text": "Claim your fr33 prize now"}, most=100)
REPORT = JsonBody[NewReport](NewReport, {"text": "Pay at bad.example", "reporter": "+447700900555"})
LABELS = JsonBody[NewLabel](NewLabel, {"id": "m1", "label": "spam"}, MAX_GROUP)
CATEGORIES = JsonBody[NewCategory](NewCategory, {"id": "m1", "category": "code"}, MAX_GROUP)
UNDO = JsonBody[Undo](Undo, {"id": "m1"})
RESTORE = JsonBody[Restore](Restore, {"reviewer": "day-shift"})
ROLLBACK = JsonBody[Rollback](Rollback, {"version": 1})


def read_form(request: Request) -> ImmutableMultiDict[str, str]:
    try:
        body = request.scope["body"].decode()
        fields = parse_qsl(body, keep_blank_values=True, max_num_fields=_MAX_FORM_FIELDS)
    except ValueError:
        cause = f"The body is not a UTF-8 form of at most {_MAX_FORM_FIELDS:,} fields."
        raise HTTPException(400, cause) from None
    return ImmutableMultiDict(fields)


def _parsed(body: bytes) -> object:
    try:
        return json.loads(body)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except UnicodeDecodeError:
        cause = "it is not UTF-8"
    except (RecursionError, ValueError):
        cause = "it is nested too deeply, or has a number too long"
    raise HTTPException(400, f"The body is not valid JSON: {cause}.")
