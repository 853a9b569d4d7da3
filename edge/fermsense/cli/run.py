"""`fermsense run` and `fermsense demo`."""

from pathlib import Path

import click


def _log_to_stderr(level: str) -> None:
    import logging

    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("fermsense").setLevel(level)


@click.command()
@click.argument("config", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--last-good",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Keep a copy of the last good configuration here, and start from it if CONFIG is broken.",
)
def run(config: Path, last_good: Path | None) -> None:
    """Run the daemon. SIGHUP reloads CONFIG."""
    from fermsense.supervisor import Supervisor

    _log_to_stderr("INFO")
    Supervisor(config, last_good).run()


@click.command()
@click.option(
    "--duration",
    type=click.FloatRange(min=1),
    default=120,
    show_default=True,
    metavar="SECONDS",
    help="How long the 60 days take.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), help="The page's port.  [default: 8080, or a free one]"
)
@click.option("--stay", is_flag=True, help="Afterwards keep running at a gentle pace, until Ctrl-C.")
def demo(duration: float, port: int | None, stay: bool) -> None:
    """Run the real daemon on simulated instruments, with time sped up."""
    from fermsense.demo.show import run_demo

    _log_to_stderr("ERROR")
    run_demo(duration, port, stay)


COMMANDS = [run, demo]
