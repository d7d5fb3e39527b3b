"""`spamloop notify`: try the addresses that notices go to."""

from spamloop.cli.options import ConfigFile, Db, Json, settings
from spamloop.cli.output import print_json, say
from spamloop.errors import ConfigError, SpamloopError


def notify(db: Db = None, config: ConfigFile = None, as_json: Json = False) -> None:
    """Send a test notice to each of notify.addresses, or of $SPAMLOOP_NOTIFY.

    The scheduler tells them of drift, a rejected or failed retraining and an ageing queue.

    Examples:
      spamloop notify
      SPAMLOOP_NOTIFY=json://localhost:9000/hook spamloop notify
    """
    from spamloop.monitor.notifier import send

    if not (addresses := settings(db, config).notify.addresses):
        raise ConfigError("There is no address. Set notify.addresses or SPAMLOOP_NOTIFY.")
    faults: list[str | None] = []
    for number, address in enumerate(addresses, 1):
        try:
            send(address, "spamloop: A test", "Notices from spamloop reach this address.")
            faults.append(None)
        except SpamloopError as error:
            faults.append(str(error))
        if not as_json:
            say(f"Address {number}: {faults[-1] or 'Sent.'}")
    if as_json:
        print_json([{"sent": not fault, "fault": fault} for fault in faults])
    if any(faults):
        raise SpamloopError("Not every address was reached. Check those named above.")
