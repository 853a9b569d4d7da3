"""`fermsense password`."""

import sys

import click

from fermsense.errors import InputError


@click.command()
def password() -> None:
    """Hash a password for the page, and print the line that goes under [web].

    It asks twice at a terminal. Otherwise it reads the first line of its input.
    """
    from fermsense.web.passwords import LONGEST, SHORTEST, hash_password

    if sys.stdin.isatty():
        typed = click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        typed = sys.stdin.readline(LONGEST + 3).rstrip("\r\n")
    if not SHORTEST <= len(typed) <= LONGEST:
        raise InputError(f"A password needs {SHORTEST} to {LONGEST} characters.")
    click.echo(f'password_hash = "{hash_password(typed)}"')


COMMANDS = [password]
