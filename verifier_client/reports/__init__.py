"""Self-contained HTML reports, and the charts in them."""

from verifier_client.reports.verdict_page import write_verdict_report

__all__ = ["write_verdict_report"]
