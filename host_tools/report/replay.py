"""The report of `replay`: that of `predict`, and what a device made of the same steps."""

from dataclasses import replace

from dgaforge.host_tools.fleet.histories import Replayed
from dgaforge.host_tools.report.fleet_page import assessment_page
from dgaforge.host_tools.report.page import Page
from dgaforge.host_tools.report.readings import file_name


def replay_page(result: Replayed) -> Page:
    page = assessment_page(result, "Dissolved-gas history")
    if result.comparison is None:
        return page
    if result.comparison.difference:
        difference = result.comparison.difference.replace(result.readings.name, file_name(result.readings))
        findings = [difference, f"By the reference: {page.conclusion}.", *page.findings]
        return replace(page, tone="fault", conclusion="The device disagrees with the reference", findings=findings)
    agreed = f"A device, real or virtual, agreed with the reference on all {result.comparison.agreed:,} steps."
    return replace(page, findings=[*page.findings, agreed])
