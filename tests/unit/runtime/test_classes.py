import pytest

from seatrial.kube.objects import name_of
from seatrial.kube.resources import INGRESS_CLASSES, STORAGE_CLASSES
from seatrial.runtime.classes import choose_class


def default(name, year, group="storageclass", value="true"):
    marks = {f"{group}.kubernetes.io/is-default-class": value}
    return {"metadata": {"name": name, "creationTimestamp": str(year), "annotations": marks}}


@pytest.mark.parametrize(
    ("resource", "classes", "name", "chosen"),
    [
        (STORAGE_CLASSES, [default("a", 2020), default("b", 2021)], None, "b"),
        (STORAGE_CLASSES, [default("a", 2020), default("b", 2021)], "a", "a"),
        (STORAGE_CLASSES, [default("b", 2020), default("a", 2020)], None, "a"),
        (STORAGE_CLASSES, [default("a", 2020, "storageclass.beta")], None, "a"),
        (STORAGE_CLASSES, [default("a", 2020, value="false")], None, None),
        (STORAGE_CLASSES, [default("a", 2020)], "", None),
        (INGRESS_CLASSES, [default("a", 2020, "ingressclass"), default("b", 2021)], None, "a"),
    ],
)
def test_the_class_that_kubernetes_would_take(resource, classes, name, chosen):
    found = choose_class(resource, classes, name)
    assert (found and name_of(found)) == chosen
