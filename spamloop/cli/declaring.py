"""How commands and their options are declared to Typer."""

from collections import defaultdict
from collections.abc import Callable
from inspect import Parameter, Signature, cleandoc, signature
from typing import Any, TypeVar

import typer

_F = TypeVar("_F", bound=Callable[..., None])

# By command and sub-command, which is "" for the command itself.
DECLARED: dict[str, dict[str, Callable[..., None]]] = defaultdict(dict)


def argument(metavar: str, meaning: str, default: Any = ..., **limits: Any) -> Any:
    return typer.Argument(default, metavar=metavar, help=meaning, **limits)


def option(metavar: str, meaning: str, default: Any = None, *names: str, **limits: Any) -> Any:
    """Without a `metavar`, the help lists the choices."""
    return typer.Option(default, *names, metavar=metavar or None, help=meaning, **limits)


def flag(name: str, meaning: str) -> Any:
    """One with an opposite, as "--label/--list", is None if neither is given."""
    return typer.Option(None if "/" in name else False, name, help=meaning)


def command(words: str) -> Callable[[_F], _F]:
    """Declare `spamloop WORDS`. Its docstring is the help, and ends with `Examples:`.

    A parameter with no default stands for a set of options: those of its class, or of the function
    that annotates its type, which is called with them. The command may declare one of them anew.
    """

    def declare(function: _F) -> _F:
        own = signature(function).parameters
        makers = {
            name: getattr(one.annotation, "__metadata__", [one.annotation])[0]
            for name, one in own.items()
            if one.default is one.empty
        }
        shown = {name: one for name, one in own.items() if name not in makers}
        for maker in reversed(makers.values()):
            shown |= {k: v for k, v in signature(maker).parameters.items() if k not in shown}
        shown["context"] = Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)

        def run(**given: Any) -> None:
            if not _handed_down(given["context"]):
                for name, maker in makers.items():
                    given[name] = maker(**{key: given[key] for key in signature(maker).parameters})
                function(**{name: given[name] for name in own})

        parameters = [one.replace(kind=Parameter.KEYWORD_ONLY) for one in shown.values()]
        vars(run)["__signature__"] = Signature(parameters)
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        # "\b" keeps a paragraph from being wrapped.
        run.__doc__ = cleandoc(function.__doc__ or "").replace("Examples:", "\b\nExamples:")
        name, _, sub_command = words.partition(" ")
        DECLARED[name][sub_command] = run
        return function

    return declare


def _handed_down(context: typer.Context) -> bool:
    """Pass the options given before a sub-command on to it. False if none was named."""
    if context.invoked_subcommand:
        given = {
            name: value
            for name, value in context.params.items()
            if getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
        }
        context.default_map = {context.invoked_subcommand: given}
    return bool(context.invoked_subcommand)
