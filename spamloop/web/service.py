"""What the routes work with."""

from typing import Annotated, cast

from fastapi import Depends, Request

from spamloop.clock import Clock
from spamloop.filter import Filter
from spamloop.gateways.twilio import Webhook
from spamloop.stream.group_commit import GroupCommit
from spamloop.web.access import Access
from spamloop.web.children import Reports, Retraining
from spamloop.web.prometheus import Metrics
from spamloop.web.session import Sessions


class Service:
    def __init__(self, spam_filter: Filter, access: Access, clock: Clock) -> None:
        self.filter, self.access, self.clock = spam_filter, access, clock
        self.metrics = Metrics(spam_filter, clock)
        self.reports, self.retraining = Reports(spam_filter.config), Retraining(spam_filter.config)
        self.sessions = Sessions(spam_filter.database, clock)
        self.twilio = Webhook(spam_filter.config.server, clock)
        self.commits = GroupCommit(self.metrics.measured_process)


async def _service(request: Request) -> Service:
    return cast(Service, request.scope["service"])


Served = Annotated[Service, Depends(_service)]
