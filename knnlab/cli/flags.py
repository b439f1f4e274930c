"""The flags that follow from the declared settings."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from knnlab.runs.settings import Setting


class WithSettings(click.Command):
    """A command with a flag for each setting that it `takes`. They are read late, so that the others start at once."""

    def __init__(
        self, *args: Any, takes: Callable[["Setting"], bool], sweeps: bool = False, **more: Any
    ) -> None:
        super().__init__(*args, **more)
        self.takes, self.sweeps = takes, sweeps

    @cached_property
    def flags(self) -> list[click.Parameter]:
        from knnlab.runs.settings import SETTINGS

        own = {param.name for param in self.params}
        return [self._flag(each) for each in SETTINGS.values() if self.takes(each) and each.name not in own]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return self.flags + super().get_params(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from knnlab.model.features import STEPS
        from knnlab.model.metrics import METRICS
        from knnlab.model.weights import WEIGHTS

        tables: dict[str, Any] = {"Feature steps": STEPS, "Metrics": METRICS, "Weights": WEIGHTS}
        for title, table in tables.items() if self.sweeps else ():
            with formatter.section(title):
                formatter.write_dl([(entry.usage(name), entry.summary) for name, entry in table.items()])

    def _flag(self, setting: "Setting") -> click.Option:
        from knnlab.core.values import Flag, Words

        if isinstance(setting.takes, Flag):
            return click.Option([setting.flag], is_flag=True, help=setting.help)
        swept, listed = setting.swept and self.sweeps, isinstance(setting.takes, Words)
        words = [setting.help, "Repeat to sweep." if swept else "May be repeated." if listed else ""]
        if (default := setting.unset or setting.default) not in (None, ()):
            words.append(f" [default: {default}]")
        return click.Option(
            [setting.flag],
            multiple=True,
            callback=None if swept or listed else _once,
            metavar=setting.takes.metavar,
            help=" ".join(filter(None, words)),
        )


def _once(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | None:
    """Repeated, a flag would otherwise keep its last value without a word."""
    if len(set(values)) > 1:
        raise click.BadParameter("give it once, since it does not sweep.")
    return values[0] if values else None
