import re

import yaml

from tests.support.cluster import example


def test_the_kops_example_makes_the_nodes_that_it_waits_for_and_no_other_change():
    spec = example("gate-couchbase-kops")["spec"]
    (job,) = spec["provision"][0]["resource"]["spec"]["template"]["spec"]["containers"]
    manifest, command = re.search("<<END\n(.*)END\n(.*)", job["command"][-1], re.DOTALL).groups()
    group = yaml.safe_load(manifest)
    servers = spec["database"]["template"]["spec"]["servers"]

    selectors = [each["selector"]["matchLabels"] for each in spec["capacity"]["nodes"]]
    selectors += [each["pod"]["spec"]["nodeSelector"] for each in servers]

    assert all(each.items() <= group["spec"]["nodeLabels"].items() for each in selectors)
    assert f"update cluster --instance-group {group['metadata']['name']} " in command
