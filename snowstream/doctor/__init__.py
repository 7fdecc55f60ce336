"""Checks a config against its broker and its machine, and changes nothing on either."""

from snowstream.doctor.examination import examine
from snowstream.doctor.report import Finding, Report

__all__ = ["Finding", "Report", "examine"]
