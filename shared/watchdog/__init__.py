"""The watchdog: finds stalls, loops and runs that should not be, and whatever a crash left behind."""

from shunter.shared.watchdog.enforcement import enforce, reset, stop_if_unwanted

__all__ = ["enforce", "reset", "stop_if_unwanted"]
