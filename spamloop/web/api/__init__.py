"""What the JSON API's routes share. A route's docstring describes it in the OpenAPI document."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.security import HTTPBearer

from spamloop.inert import MAX_ID_LENGTH

Reviewer = Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH)]
Position = Annotated[int, Query(ge=0, lt=2**63)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


@dataclass
class Fault:
    detail: str


def new_router(tag: str) -> APIRouter:
    return APIRouter(
        tags=[tag],
        # The guard enforces tokens. This scheme only documents them.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {"model": Fault, "description": "Refused. `detail` names the cause."},
            503: {"model": Fault, "description": "Not done. Send it again after `Retry-After`."},
        },
    )
