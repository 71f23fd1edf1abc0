"""docs/monitoring.md, the alerts and the dashboard keep up with the metrics."""

import re

from prometheus_client import REGISTRY
from prometheus_client.metrics import MetricWrapperBase

from seatrial.cli import controllers  # noqa: F401 (every metric is defined on import)
from seatrial.runtime.gauges import GAUGES
from seatrial_lab.lab import CHECKOUT
from tests.support.monitoring import DASHBOARD, PANELS, RULES

PAGE = (CHECKOUT / "docs/monitoring.md").read_text()


def rows(text):
    cells = (line[1:-1].split("|") for line in text.splitlines() if line.startswith("| "))
    return [[each.strip() for each in row] for row in cells]


def metrics():
    """Each one's labels, less those that say which resource it is about."""
    found = {each.name: set(each.labels) for each in GAUGES}
    for each in REGISTRY._collector_to_names:
        if isinstance(each, MetricWrapperBase):
            name = each._name + ("_total" if each._type == "counter" else "")
            found[name] = set(each._labelnames) - {"namespace", "name"}
    return found


def test_every_metric_is_listed_with_its_labels():
    listed = {
        row[0].strip("`"): set(re.findall(r"`(\w+)`", row[1]))
        for row in rows(PAGE)
        if row[0].startswith("`seatrial_")
    }

    assert listed == metrics()


def test_every_alert_is_listed_with_its_severity():
    listed = {row[0].strip("`"): row[1] for row in rows(PAGE) if row[0].startswith("`Seatrial")}

    assert listed == {name: rule["labels"]["severity"] for name, rule in RULES.items()}


def test_every_panel_is_listed():
    _, _, *listed = rows(PAGE.partition("## Dashboard")[2].partition("\n## ")[0])

    assert [panel for row in listed for panel in row[1].split(", ")] == list(PANELS)


def test_queries_name_only_metrics_that_exist():
    named = set(re.findall(r"seatrial_\w+", str([RULES, DASHBOARD])))

    assert named - metrics().keys() == set()
