"""Time that moves only when told to, so that months pass in minutes and a slow computer misses nothing."""

import threading


class SteppedTime:
    """A `TimeSource`."""

    def __init__(self, start: float, boot_id: str = "simulated", synced: bool = True) -> None:
        self.boot_id = boot_id
        self.synced = synced
        # The system's date at monotonic zero. Change it to step the date.
        self.epoch = start
        self._elapsed = 0.0
        self._moved = threading.Condition()

    def monotonic(self) -> float:
        return self._elapsed

    def wall(self) -> float:
        return self.epoch + self._elapsed

    def synchronised(self) -> bool:
        return self.synced

    def wait_until(self, monotonic: float, stop: threading.Event) -> None:
        with self._moved:
            while self._elapsed < monotonic and not stop.is_set():
                self._moved.wait(0.05)

    def advance(self, seconds: float) -> None:
        with self._moved:
            self._elapsed += seconds
            self._moved.notify_all()
