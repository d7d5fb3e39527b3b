"""What requests may carry, in the body and in the address, and how it is read."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal, NotRequired
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from typing_extensions import TypedDict

from spamloop.parsing import Name, NewMessage, Party, Text
from spamloop.records import Category, Label, Scope
from spamloop.rule import Action, Condition
from spamloop.storage.folders import View
from spamloop.stream.group_commit import MAX_GROUP

Position = Annotated[int, Query(ge=0, lt=2**63)]

_MAX_FORM_FIELDS = 1_000


@dataclass(frozen=True)
class MessageQuery:
    """The arguments of `Filter.messages` as an address has them, with "" and 0 for none."""

    view: View = "all"
    search: str = ""
    category: Category | Literal[""] = ""
    account: str = ""
    sender: str = ""
    host: str = ""
    campaign: str = ""
    rule: Position = 0
    first: Position = 0
    last: Position = 0
    before: str = ""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def query(self, **changes: Any) -> str:
        return urlencode(replace(self, **changes).given())


ChosenMessages = Annotated[MessageQuery, Depends()]


class ImportQuery(BaseModel, extra="forbid"):
    name: Name
    action: Action | None = None
    by: Condition | None = None
    account: Name | None = None
    per_hour: int | None = None
    expires: str | None = None
    note: Text | None = None
    column: Name | None = None
    sheet: Name | None = None
    refresh: bool = False
    dry_run: bool = False
    skip_bad: bool = False
    author: Name = "api"


class JsonBody:
    """One object or, up to `most`, an array of them.

    The Content-Type is not looked at, so plain `curl -d` works. The Origin check is what keeps
    other sites' forms out.
    """

    def __init__(self, shape: Any, example: dict[str, Any], most: int = 0) -> None:
        self._adapter, self._most = TypeAdapter(shape), most
        one = self._adapter.json_schema()
        schema = {"oneOf": [one, {"type": "array", "items": one, "maxItems": most}]}
        content = {"schema": schema if most else one, "example": example}
        self.openapi: dict[str, Any] = {"requestBody": {"content": {"application/json": content}}}

    def read(self, request: Request) -> tuple[list[Any], bool]:
        """The objects, and whether they came as an array."""
        value = _parsed(request.scope["body"] or b"{}")
        if not (self._most and isinstance(value, list)):
            return [self._checked(value, "body")], False
        if len(value) > self._most:
            raise HTTPException(
                413, f"The array has {len(value):,} items; the limit is {self._most:,}. Split it."
            )
        return [self._checked(item, "body", row) for row, item in enumerate(value)], True

    def one(self, request: Request) -> Any:
        return self.read(request)[0][0]

    def _checked(self, value: object, *place: str | int) -> Any:
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            faults = [{"loc": place + f["loc"], "msg": f["msg"]} for f in error.errors()]
            raise RequestValidationError(faults) from None


def _shape(name: str, **fields: Any) -> Any:
    return TypedDict(name, fields)  # type: ignore[operator]  # made at run time, for pydantic


_NAME, _TEXT = NotRequired[Name | None], NotRequired[Text | None]
_PARTY = NotRequired[Party]
_VERSION = NotRequired[Annotated[int, Field(strict=True, ge=0, lt=2**31)] | None]
_RULE = _shape(
    "RuleBody",
    action=Action,
    **dict.fromkeys(("sender", "number", "account", "recipient"), _NAME),
    **dict.fromkeys(("domain", "contains", "note"), _TEXT),
    per_hour=NotRequired[int | None],
    expires=NotRequired[float | str | None],
)
# A misspelt condition that was ignored would widen the rule.
_RULE = with_config(ConfigDict(extra="forbid"))(_RULE)
_TRIAL = _shape("TextToScore", text=Text, sender=_NAME, account=_PARTY, recipient=_PARTY)
_REPORT = _shape("NewReport", text=Text, reporter=_NAME, sender=_NAME)
_LABEL = _shape("NewLabel", id=Name, label=Label, scope=NotRequired[Scope | None])
_CATEGORY = _shape("NewCategory", id=Name, category=Category)

MESSAGES = JsonBody(NewMessage, {"text": "Claim your fr33 prize now", "id": "m1"}, MAX_GROUP)
TRIALS = JsonBody(_TRIAL, {"text": "Claim your fr33 prize now"}, most=100)
REPORT = JsonBody(_REPORT, {"text": "Pay at bad.example", "reporter": "+447700900555"})
LABELS = JsonBody(_LABEL, {"id": "m1", "label": "spam"}, MAX_GROUP)
CATEGORIES = JsonBody(_CATEGORY, {"id": "m1", "category": "code"}, MAX_GROUP)
UNDO = JsonBody(_shape("Undo", id=_NAME), {"id": "m1"})
RESTORE = JsonBody(_shape("Restore", reviewer=Name), {"reviewer": "day-shift"})
ROLLBACK = JsonBody(_shape("Rollback", version=_VERSION), {"version": 1})
RULE = JsonBody(_RULE, {"action": "block", "domain": "bad.example"})
RULES = JsonBody(_RULE, {"action": "block", "domain": "bad.example"}, most=10_000)


def address(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return str(request.scope["path"] + (query and f"?{query}"))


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
