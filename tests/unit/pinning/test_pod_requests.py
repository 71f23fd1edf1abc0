import pytest

from seatrial.model.pinning import Workloads
from seatrial.pinning.measuring.pod_requests import is_selected, read_pod
from seatrial.pinning.workloads import why_ineligible

RUNNING = {"name": "main", "containerID": "cri-o://abc", "state": {"running": {}}}
WHOLE_POD = {"requests": {"cpu": "4"}, "limits": {"cpu": "4"}}


def container(name="main", cpu="2", memory="1Gi", limit=None, **fields):
    amounts = {"cpu": cpu, **({"memory": memory} if memory else {})}
    resources = {"requests": amounts, "limits": {**amounts, "cpu": limit or cpu}}
    return {"name": name, "resources": resources, **fields}


def pod(main=None, qos="Guaranteed", granted=None, allocated=None, metadata=None, **spec):
    status = {**RUNNING, **({"resources": {"requests": {"cpu": granted}}} if granted else {})}
    status |= {"allocatedResources": {"cpu": allocated}} if allocated else {}
    return {
        "metadata": {"name": "p", "namespace": "app", "uid": "u", **(metadata or {})},
        "spec": {"containers": [main or container()], **spec},
        "status": {"qosClass": qos, "containerStatuses": [status]},
    }


@pytest.mark.parametrize(
    ("given", "owed", "reason"),
    [
        (pod(), (2,), None),
        (pod(container(cpu="2000m")), (2,), None),
        (pod(container(cpu="4"), granted="2"), (2, 4), None),
        (pod(container(cpu="6"), granted="2", allocated="4"), (4, 2, 6), None),
        (pod(granted="1999m", allocated="2"), (2,), None),
        (pod(container(cpu="300"), granted="256", allocated="300"), (300, 256), None),
        (pod(container(cpu="300500m"), granted="256", allocated="300500m"), (), "not a whole"),
        (pod(container(cpu="500m")), (), None),
        (pod(container(cpu="1", limit="2"), "Burstable"), (), None),
        (pod({"name": "main"}, "BestEffort"), (), None),
        (pod(container(cpu="1500m")), (), "1500m, is not a whole number"),
        (pod(granted="1500m"), (), "resize from 1500m to 2 CPUs has not been applied"),
        (pod(resources={"limits": {"cpu": "2"}}), (), "pod-level resources"),
        (pod(container(cpu="100m"), resources=WHOLE_POD), (), "pod-level resources"),
        (pod(containers=[container(cpu="100m"), container("db")], resources=WHOLE_POD), (), None),
        (pod(container(memory=None), "Burstable"), (), "main the memory limit is missing"),
        (
            pod(qos="Burstable", initContainers=[container("mesh", "100m", limit="2")]),
            (),
            "Burstable, not Guaranteed, because in the container mesh the cpu limit differs",
        ),
    ],
)
def test_how_many_cpus_a_container_should_have_or_why_it_only_looks_pinned(given, owed, reason):
    (main,) = read_pod(given).containers

    assert (main.id, main.expected_cpu_counts) == ("abc", owed)
    assert reason in main.ineligible if reason else main.ineligible is None


def test_a_pod_has_a_reason_of_its_own_only_if_nothing_in_it_looks_pinned():
    assert "500m, is not a whole number" in read_pod(pod(container(cpu="500m"))).why_unpinned
    assert [read_pod(pod(container(cpu=it))).why_unpinned for it in ("2", "1500m")] == [None, None]


def test_running_sidecars_and_ephemeral_containers_count_and_ended_ones_do_not():
    initial = [container("setup"), container("mesh", restartPolicy="Always")]
    given = pod(initContainers=initial, ephemeralContainers=[{"name": "debug"}])
    given["status"].update(
        initContainerStatuses=[
            {**RUNNING, "name": "setup", "state": {"terminated": {}}},
            {**RUNNING, "name": "mesh"},
        ],
        ephemeralContainerStatuses=[{**RUNNING, "name": "debug"}],
    )

    read = read_pod(given)

    assert read.init_containers == {"setup"}
    assert [(each.name, each.expected_cpu_counts, each.ephemeral) for each in read.containers] == [
        ("mesh", (2,), False),
        ("main", (2,), False),
        ("debug", (), True),
    ]


def test_annotations_give_a_static_pods_uid_and_a_runtimes_own_placement():
    annotations = {"kubernetes.io/config.mirror": "hash", "cpu-shared.crio.io/main": "enable"}
    read = read_pod(pod(metadata={"annotations": annotations}))
    assert (read.uid, read.containers[0].runtime_placed) == ("hash", True)


MANAGED = {"target.workload.openshift.io/management": "{}"}
SIZED = {"resources.workload.openshift.io/main": "{}"}
SHARES = {"cpu-shared.crio.io/main": "enable"}


@pytest.mark.parametrize(
    ("runtime", "qos", "annotations", "placed"),
    [
        ("cri-o", "Burstable", MANAGED | SIZED, True),
        ("cri-o", "Burstable", SIZED, False),
        ("cri-o", "Burstable", MANAGED | {"resources.workload.openshift.io/other": "{}"}, False),
        ("cri-o", "Guaranteed", SHARES, True),
        ("cri-o", "Burstable", SHARES, False),
        ("cri-o", "Guaranteed", {"cpu-shared.crio.io/main": "disable"}, False),
        ("containerd", "Guaranteed", SHARES, False),
        ("containerd", "Burstable", MANAGED | SIZED, False),
    ],
)
def test_only_annotations_that_the_runtime_heeds_excuse_a_container(
    runtime, qos, annotations, placed
):
    given = pod(qos=qos, metadata={"annotations": annotations})
    given["status"]["containerStatuses"][0]["containerID"] = f"{runtime}://abc"
    assert read_pod(given).containers[0].runtime_placed is placed


def test_a_pod_that_is_being_deleted_is_not_judged():
    assert read_pod(pod(metadata={"deletionTimestamp": "now"})).containers == ()


@pytest.mark.parametrize(
    ("namespace", "wanted", "selected"),
    [
        ("app", {}, True),
        ("seatrial-audit", {}, False),
        ("app", {"namespaces": ["other"]}, False),
        ("app", {"namespaces": ["app"], "selector": {"matchLabels": {"a": "b"}}}, True),
        ("app", {"selector": {"matchLabels": {"a": "c"}}}, False),
    ],
)
def test_which_pods_are_selected(namespace, wanted, selected):
    given = pod(metadata={"namespace": namespace, "labels": {"a": "b"}})
    assert is_selected(given, Workloads(**wanted)) is selected


@pytest.mark.parametrize(
    ("admitted", "words"),
    [
        (pod(container("probe"), "Burstable"), "QoS class is Burstable"),
        (pod(container("probe", "1500m")), "request is 1500m"),
        (pod(container("probe"), resources={"limits": {"cpu": "2"}}), "pod-level resources"),
    ],
)
def test_what_admission_did_to_a_probe(admitted, words):
    assert words in why_ineligible(admitted, 2)
