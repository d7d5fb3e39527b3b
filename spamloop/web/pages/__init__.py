"""The review page: a module for each part, with the routes that draw it and take its forms.

Ids in forms are percent-encoded, because forms alter line breaks.
"""

from fastapi import APIRouter

from spamloop.web.pages import (
    labels,
    lists,
    message,
    models,
    report,
    rules,
    sign_in,
    trial,
)

router = APIRouter(include_in_schema=False)
for _part in (lists, message, labels, trial, report, models, rules, sign_in):
    router.include_router(_part.router)
