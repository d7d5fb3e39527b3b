"""The JSON API for rules."""

from typing import Annotated, NotRequired

from fastapi import Query, Request
from pydantic import BaseModel, ConfigDict, with_config
from typing_extensions import TypedDict

from spamloop.files import ReadOptions
from spamloop.parsing import Name, Text
from spamloop.rule import Action, Condition, ListImport, Rule, RuleList, RulePreview
from spamloop.web.api import Limit, Position, Reviewer, new_router
from spamloop.web.bodies import JsonBody
from spamloop.web.service import Served


# A misspelt condition that was ignored would widen the rule.
@with_config(ConfigDict(extra="forbid"))
class RuleBody(TypedDict):
    action: Action
    sender: NotRequired[Name | None]
    domain: NotRequired[Text | None]
    number: NotRequired[Name | None]
    account: NotRequired[Name | None]
    contains: NotRequired[Text | None]
    recipient: NotRequired[Name | None]
    per_hour: NotRequired[int | None]
    expires: NotRequired[float | str | None]
    note: NotRequired[Text | None]


class ListQuery(BaseModel, extra="forbid"):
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


_EXAMPLE: RuleBody = {"action": "block", "domain": "bad.example"}
_RULE = JsonBody[RuleBody](RuleBody, _EXAMPLE)
_RULES = JsonBody[RuleBody](RuleBody, _EXAMPLE, most=10_000)

router = new_router("Rules")


@router.get("/v1/rules")
def rules(
    service: Served,
    limit: Limit = 1000,
    offset: Position = 0,
    search: str | None = None,
    history: bool = False,
) -> list[Rule]:
    """The rules in force, newest first. With `history`, also the removed and the expired."""
    return service.filter.rules(limit, offset=offset, search=search, history=history)


@router.post("/v1/rules", openapi_extra=_RULES.openapi)
def add_rules(
    request: Request, service: Served, author: Reviewer = "api", replace: bool = False
) -> Rule | dict[str, int]:
    """Add one rule, and get it back. Or add an array of them, all or none, and get the number
    that were new. `expires` is a time, or a while such as `7d`. It takes `replace` to change the
    expiry or limit of another author's rule, and an array never does."""
    given, is_array = _RULES.read(request)
    if is_array:
        return {"added": service.filter.add_rules(given, author)}
    return service.filter.add_rule(**given[0], author=author, replace=replace)


@router.post("/v1/rules/preview", openapi_extra=_RULE.openapi)
def preview_rule(request: Request, service: Served) -> RulePreview:
    """How many recent messages a rule matches, and would have routed otherwise. Adds nothing."""
    (given,), _ = _RULE.read(request)
    given.pop("expires", None)
    given.pop("note", None)
    return service.filter.preview_rule(**given)  # type: ignore[misc]  # the two keys are gone


@router.get("/v1/rules/lists")
def rule_lists(service: Served) -> list[RuleList]:
    """The imported lists that have rules in force."""
    return service.filter.rule_lists()


@router.post("/v1/rules/lists", openapi_extra={"requestBody": {"content": {"text/plain": {}}}})
def import_list(
    request: Request, service: Served, given: Annotated[ListQuery, Query()]
) -> ListImport:
    """Import the body, a file of any kind that `spamloop rules import` reads, as a named list.
    `refresh` also removes what the list no longer has."""
    options = given.model_dump()
    reading = ReadOptions(sheet=options.pop("sheet"), text_column=options.pop("column"))
    return service.filter.import_rules(bytes(request.scope["body"]), reading=reading, **options)


@router.delete("/v1/rules/lists")
def remove_list(service: Served, name: str, author: Reviewer = "api") -> dict[str, int]:
    """Take back a list's rules, but those that another list has."""
    return {"removed": service.filter.remove_rule_list(name, author)}


@router.delete("/v1/rules/{id}")
def remove_rule(service: Served, id: int, author: Reviewer = "api") -> Rule:
    """Take a rule out of force. It stays in the history."""
    return service.filter.remove_rule(id, author)
