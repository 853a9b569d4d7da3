"""Lamps, a buzzer and buttons on the Pi's pins. Each is optional, and gpiozero loads only if one is set."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from fermsense.commands import Acknowledge
from fermsense.health import Health
from fermsense.stations.base import Settings, State

if TYPE_CHECKING:
    from fermsense.daemon import Daemon

# Numbered as Broadcom does: GPIO 17, not pin 11.
Pin = Annotated[int, Meta(ge=0, le=27)]
_BOUNCE_S = 0.05
# Seconds on and off.
_BLINK = (0.5, 0.5)
_BEEP = (0.3, 2.7)


class PanelSettings(Settings, frozen=True, kw_only=True):
    status_lamp: Pin | None = None
    alarm_lamp: Pin | None = None
    buzzer: Pin | None = None
    acknowledge_button: Pin | None = None
    scan_button: Pin | None = None
    # Which spectrometer the button starts, if there are several.
    scan_station: str | None = None
    # For relay boards that switch on at a low level.
    active_low: bool = False

    def __post_init__(self) -> None:
        if len(set(self.pins)) < len(self.pins):
            raise ValueError("two parts of the panel share a pin")

    @property
    def pins(self) -> list[int]:
        parts = (self.status_lamp, self.alarm_lamp, self.buzzer, self.acknowledge_button, self.scan_button)
        return [pin for pin in parts if pin is not None]


class _Output:
    """Steady, off, or pulsing. Asking again for the same thing leaves its rhythm alone."""

    def __init__(self, device: Any) -> None:
        self._device = device
        self._showing: bool | tuple[float, float] = False

    def show(self, wanted: bool | tuple[float, float]) -> None:
        if self._device and wanted != self._showing:
            self._showing = wanted
            if isinstance(wanted, tuple):
                self._device.blink(*wanted)
            elif wanted:
                self._device.on()
            else:
                self._device.off()


def start(daemon: "Daemon", closing: ExitStack) -> None:
    settings = daemon.config.panel
    if not settings.pins:
        return
    # Naming the one driver that works on every Pi makes a fault show its real cause.
    os.environ.setdefault("GPIOZERO_PIN_FACTORY", "lgpio")
    from gpiozero import Button, DigitalOutputDevice

    status, alarm, buzzer = (
        _Output(
            pin is not None
            and closing.enter_context(DigitalOutputDevice(pin, active_high=not settings.active_low))
        )
        for pin in (settings.status_lamp, settings.alarm_lamp, settings.buzzer)
    )

    def show(news: State | Health) -> None:
        if isinstance(news, Health):
            unseen = [each for each in news.alarms if each.acknowledged is None]
            status.show(True if news.all_well else _BLINK)
            alarm.show(_BLINK if unseen else bool(news.alarms))
            buzzer.show(any(each.severity == "critical" for each in unseen) and _BEEP)

    daemon.node.listeners.append(show)
    closing.callback(daemon.node.listeners.remove, show)

    def on_press(pin: int, command: Any) -> None:
        button = closing.enter_context(Button(pin, bounce_time=_BOUNCE_S))
        button.when_pressed = lambda: daemon.submit(command)

    if settings.acknowledge_button is not None:
        on_press(settings.acknowledge_button, Acknowledge())
    if settings.scan_button is not None:
        from fermsense.stations.spectrometer.commands import ScanSample

        on_press(
            settings.scan_button,
            ScanSample(station=settings.scan_station or daemon.config.spectrometer[0].id),
        )
