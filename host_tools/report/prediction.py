"""The report of `predict`."""

from dgaforge.host_tools.predict import Prediction
from dgaforge.host_tools.report.fleet_page import assessment_page
from dgaforge.host_tools.report.page import Page


def prediction_page(result: Prediction) -> Page:
    return assessment_page(result, "Dissolved-gas diagnosis")
