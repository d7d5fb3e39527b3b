"""What the routes work with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from spamloop.clock import Clock
from spamloop.filter import Filter
from spamloop.gateways.twilio import Webhook
from spamloop.stream.group_commit import GroupCommit
from spamloop.web.access import Access
from spamloop.web.children import Reports, Retraining
from spamloop.web.metrics import Metrics
from spamloop.web.session import Sessions


@dataclass(frozen=True, slots=True)
class Service:
    filter: Filter
    clock: Clock
    access: Access
    commits: GroupCommit
    metrics: Metrics
    reports: Reports
    retraining: Retraining
    sessions: Sessions
    twilio: Webhook


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
