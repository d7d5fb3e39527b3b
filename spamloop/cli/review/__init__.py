"""`spamloop review`: labelling by hand, and its sub-commands for scripts."""

import typer

from spamloop.cli.options import LOCAL, ConfigFile, Db, Json, Reviewer, hand_down, open_filter
from spamloop.cli.output import say
from spamloop.cli.review import exchange, labelling, listing
from spamloop.cli.review.session import QueueSession
from spamloop.errors import InputError
from spamloop.report.formats import counted

app = typer.Typer()
app.command("list")(listing.list_messages)
app.command()(listing.show)
app.command()(labelling.label)
app.command()(labelling.category)
app.command()(labelling.undo)
app.command()(labelling.retract)
app.command()(exchange.export)
app.command("import")(exchange.import_labels)


@app.callback(invoke_without_command=True)
def review(
    context: typer.Context,
    scope: labelling.LabelScope = None,
    reviewer: Reviewer = LOCAL,
    db: Db = None,
    config: ConfigFile = None,
    as_json: Json = False,
) -> None:
    """Label the queue, most useful message first, with one key for each.

    The keys are s for spam, h for ham, w for another scope, n or space to skip, u to undo and q
    to quit. Each label is stored at once.

    Examples:
      spamloop review --reviewer night-shift
      spamloop review list --reason uncertain
      spamloop review label m17 ham
    """
    if hand_down(context):
        return
    if as_json:
        raise InputError("Labelling by key has no JSON. Use `spamloop review list --json`.")
    with open_filter(db, config) as spam_filter:
        if not spam_filter.status(brief=True).waiting:
            say("Nothing waits for review.")
            return
        labelled = counted(QueueSession(spam_filter, reviewer, scope).run(), "message")
        say(f"Labelled {labelled}; {spam_filter.status(brief=True).waiting:,} still waiting.")
