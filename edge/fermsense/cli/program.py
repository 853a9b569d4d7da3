"""Builds a program from a package with a module per group of commands.

A command's module imports only click at the top and the rest inside the command, so `--help` stays quick.
"""

import importlib
import pkgutil
from typing import Any

import click

from fermsense import __version__
from fermsense.errors import FermsenseError, InputError


class Program(click.Group):
    """Shows our errors as one line. Bad input exits with 2, any other failure with 1."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FermsenseError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) or getattr(error, "filename", None) else 1)


def build(name: str, package: str, summary: str) -> click.Group:
    """Gather the `COMMANDS` of every module in `package`."""
    program = Program(name, help=summary, context_settings={"help_option_names": ["-h", "--help"]})
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        for command in getattr(importlib.import_module(module.name), "COMMANDS", ()):
            program.add_command(command)
    return click.version_option(__version__, prog_name=name)(program)
