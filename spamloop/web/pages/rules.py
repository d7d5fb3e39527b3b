"""Listing, previewing, adding and removing rules."""

from base64 import b64decode
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import PlainTextResponse

from spamloop.errors import InputError, NotFoundError
from spamloop.files import ReadOptions
from spamloop.plural import counted
from spamloop.rule import CONDITIONS
from spamloop.rules.checking import FIELDS
from spamloop.storage import rules as rule_store
from spamloop.web.bodies import Position
from spamloop.web.pages.request import PAGE_SIZE, FromBrowser, PageRequest, router

_LIST_FIELDS = ("action", "by", "name", "account", "per_hour", "expires", "note")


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
        found = [*request.filter.database.ask(rule_store.get, [rule]).values()]
    else:
        found = request.filter.rules(PAGE_SIZE + 1, search=search, history=history, offset=offset)
    choices = {"search": search, "history": int(history)}
    if offset and not found:
        return request.redirect(f"/rules?{urlencode(choices)}")
    return request.page(
        "rules.html",
        rules=found[:PAGE_SIZE],
        more=len(found) > PAGE_SIZE and urlencode({**choices, "offset": offset + PAGE_SIZE}),
        lists=request.filter.rule_lists(),
        contradicted=request.filter.contradicted_rules(),
        **choices,
    )


@router.get("/rule")
def preview(request: FromBrowser) -> Response:
    """The form for a new rule and, once it is filled in, what that rule would have changed."""
    return _rule_form(request, request.http.query_params)


@router.post("/rule")
def add(request: FromBrowser) -> Response:
    given = _filled(request.form, FIELDS)
    try:
        existing = request.filter.preview_rule(**_previewed(given)).existing
        # Only the rule that the page named may be replaced.
        replace = any(rule.id == request.number("replace") for rule in existing)
        rule = request.filter.add_rule(**given, author=request.reviewer, replace=replace)
    except InputError as error:
        return _rule_form(request, request.form, str(error))
    return request.redirect(news=rule.as_added(existing))


def _rule_form(request: PageRequest, fields: Mapping[str, str], refusal: str = "") -> Response:
    given, found = _filled(fields, FIELDS), None
    if "action" in given or refusal:
        try:
            found = request.filter.preview_rule(**_previewed(given))
        except InputError as error:
            refusal = str(error)
    examples = [request.filter.message(id) for id in found.examples] if found else []
    shown = {"given": given, "preview": found, "examples": examples, "refusal": refusal}
    return request.page("rule.html", back=request.own_page(fields.get("back", "/rules")), **shown)


def _previewed(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: given.get(name) for name in ("action", "per_hour", *CONDITIONS)}


@router.post("/rules/remove")
def remove(request: FromBrowser) -> Response:
    try:
        rule = request.filter.remove_rule(request.number("rule") or 0, request.reviewer)
    except NotFoundError:
        return request.redirect(news="That rule has been removed already.")
    return request.redirect(news=f"Removed rule {rule.id}: {rule.in_words()}.")


@router.post("/rules/take-back")
def remove_list(request: FromBrowser) -> Response:
    try:
        count = request.filter.remove_rule_list(request.field("name"), request.reviewer)
    except NotFoundError:
        return request.redirect(news="That list has been taken back already.")
    return request.redirect(news=f"Removed {counted(count, 'rule')}.")


@router.get("/rules/import")
def list_form(request: FromBrowser) -> Response:
    return request.page("rule_list.html", given=request.http.query_params, done=None, refusal="")


@router.post("/rules/import")
def import_list(request: FromBrowser) -> Response:
    """The page's script sends a chosen file as `file`, in base64."""
    form, dry_run = request.form, bool(request.field("dry_run"))
    pasted, done, refusal = form.get("list", ""), None, ""
    try:
        done = request.filter.import_rules(
            pasted.encode("utf-8-sig") if pasted.strip() else b64decode(form.get("file", "")),
            request.reviewer,
            **_filled(form, _LIST_FIELDS),
            refresh=bool(request.field("refresh")),
            skip_bad=bool(request.field("skip_bad")),
            dry_run=dry_run,
            reading=ReadOptions(
                sheet=request.field("sheet") or None, text_column=request.field("column") or None
            ),
        )
    except ValueError as error:
        refusal = str(error)
    if done and not dry_run:
        return request.redirect("/rules", done.in_words(dry_run))
    return request.page("rule_list.html", given=form, done=done, refusal=refusal)


@router.post("/rules/export")
def export_list(request: FromBrowser) -> Response:
    from spamloop.rules import lists  # It loads polars, which a server seldom needs.

    action, by = request.field("action") or "block", request.field("by") or "domain"
    account, everything = request.field("account") or None, request.filter.rules()[::-1]
    lines = lists.as_list(lists.fitting(everything, action, by, account), by)
    headers = {"Content-Disposition": "attachment; filename=rules.txt"}
    return PlainTextResponse("".join(f"{line}\n" for line in lines), headers=headers)


def _filled(fields: Mapping[str, str], names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := fields.get(name, "").strip())}
