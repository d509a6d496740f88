"""The HTML report."""

from camostats.report.content import Section, Table

__all__ = ["Section", "Table"]
