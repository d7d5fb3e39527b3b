"""Listing, previewing, adding and removing rules."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from spamloop.errors import InputError, NotFoundError
from spamloop.records import StoredMessage
from spamloop.report.formats import counted
from spamloop.rule import CONDITIONS
from spamloop.rules import lists
from spamloop.storage import rules as rule_store
from spamloop.text.contacts import find_contacts, is_public_suffix, registered_domain
from spamloop.text.contacts.brands import is_brand_domain
from spamloop.web.api import Position
from spamloop.web.page_request import PAGE_SIZE, FromBrowser, PageRequest

_BLOCKS_OFFERED = 3
_LONGEST_CODE = 8
_FIELDS = (*CONDITIONS, "per_hour")

router = APIRouter()


class RuleOffer(NamedTuple):
    action: str
    condition: str
    value: str


def rule_offers(message: StoredMessage, region: str | None) -> list[RuleOffer]:
    """To block the message's domains and numbers, and to trust its sender."""
    (found,) = find_contacts([message.text or ""], region)
    contacts = [contact.partition(":")[::2] for contact in found.split()]
    # A scam may quote a brand's own address beside its link, which should come first.
    hosts = sorted((value for kind, value in contacts if kind == "host"), key=_is_brand_host)
    blocks = [RuleOffer("block", "domain", d) for d in map(_domain, hosts) if _can_block(d)]
    numbers = [value for kind, value in contacts if kind == "number" and len(value) > _LONGEST_CODE]
    blocks += [RuleOffer("block", "number", number) for number in numbers]
    trust = [RuleOffer("allow", "sender", message.sender)] if message.sender else []
    return [*dict.fromkeys(blocks)][:_BLOCKS_OFFERED] + trust


def _domain(host: str) -> str:
    """Subdomains are free to rotate, so all of the domain, unless honest senders share it."""
    return host if "/" in host or _is_brand_host(host) else registered_domain(host)


def _is_brand_host(host: str) -> bool:
    return "/" not in host and is_brand_domain(host)


def _can_block(domain: str) -> bool:
    return "/" in domain or not is_public_suffix(domain)


@router.get("/rules")
def rules(
    request: FromBrowser,
    search: str = "",
    history: bool = False,
    offset: Position = 0,
    rule: Position = 0,
) -> Response:
    """With `rule`, only that one, in force or not."""
    if request.http.query_params.get("action"):
        return request.redirect(f"/rule?{request.http.url.query}")
    if rule:
        with request.filter.database.read() as connection:
            found = [*rule_store.get(connection, [rule]).values()]
    else:
        found = request.filter.rules(PAGE_SIZE + 1, search=search, history=history, offset=offset)
    choices = {"search": search, "history": int(history)}
    if offset and not found:
        return request.redirect(f"/rules?{urlencode(choices)}")
    return request.page(
        "rules.html",
        rules=found[:PAGE_SIZE],
        more=len(found) > PAGE_SIZE and urlencode({**choices, "offset": offset + PAGE_SIZE}),
        contradicted=request.filter.contradicted_rules(),
        **choices,
    )


@router.get("/rule")
def preview(request: FromBrowser, action: str = "", back: str = "/rules") -> Response:
    """The form for a new rule and, once it is filled in, what that rule would have changed."""
    given = request.http.query_params
    conditions: Any = {name: given[name] for name in _FIELDS if given.get(name, "").strip()}
    found, refusal = None, ""
    if action:
        try:
            found = request.filter.preview_rule(action, **conditions)
        except InputError as error:
            refusal = str(error)
    return request.page(
        "rule.html",
        action=action,
        conditions=conditions,
        preview=found,
        examples=[request.filter.message(id) for id in found.examples] if found else [],
        refusal=refusal,
        back=request.own_page(back),
    )


@router.post("/rule")
def add(request: FromBrowser) -> Response:
    conditions: Any = {name: request.field(name) or None for name in _FIELDS}
    rule = request.filter.add_rule(
        **_action_expiry_and_note(request), **conditions, author=request.reviewer
    )
    return request.redirect(news=f"Rule {rule.id} holds from now on: {rule.in_words()}.")


@router.post("/rules/remove")
def remove(request: FromBrowser) -> Response:
    try:
        rule = request.filter.remove_rule(request.number("rule") or 0, request.reviewer)
    except NotFoundError:
        return request.redirect(news="That rule has been removed already.")
    return request.redirect(news=f"Removed rule {rule.id}: {rule.in_words()}.")


@router.post("/rules/import")
def import_list(request: FromBrowser) -> Response:
    text, by = request.form.get("list", ""), request.field("by")
    region, now = request.filter.config.region, request.service.clock.now()
    listed = lists.read_list(text, by, _action_expiry_and_note(request), region, now)
    if listed.faults:
        bad = counted(len(listed.faults), "bad line")
        raise InputError(f"Nothing was imported, because of {bad}. See {listed.faults[0]}")
    added = request.filter.add_rules(listed.rules, request.reviewer)
    return request.redirect("/rules", f"Added {counted(added, 'rule')}.")


@router.post("/rules/export")
def export_list(request: FromBrowser) -> Response:
    """A list has room for one condition, so rules with several are left out."""
    action, by = request.field("action"), request.field("by")
    found = [r for r in request.filter.rules() if (r.action, *r.conditions) == (action, by)]
    lines = "".join(f"{line}\n" for line in lists.as_list(found[::-1], by))
    return PlainTextResponse(
        lines, headers={"Content-Disposition": "attachment; filename=rules.txt"}
    )


def _action_expiry_and_note(request: PageRequest) -> dict[str, Any]:
    return {name: request.field(name) or None for name in ("action", "expires", "note")}
