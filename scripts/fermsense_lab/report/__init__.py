"""One self-contained HTML report, in English or Chinese."""

from fermsense_lab.report.page import Report, Words
from fermsense_lab.report.svg import BLUE, COLOURS, GREEN, GREY, ORANGE, RED

__all__ = ["BLUE", "COLOURS", "GREEN", "GREY", "ORANGE", "RED", "Report", "Words"]
