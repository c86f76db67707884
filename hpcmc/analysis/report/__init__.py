"""One self-contained HTML page of plots and tables. Its estimates are those of `analyze`."""

from hpcmc.analysis.report.page import report

__all__ = ["report"]
