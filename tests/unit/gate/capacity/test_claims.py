import random
from unittest.mock import Mock

import pytest

from seatrial.gate import queries
from seatrial.gate.capacity.claims import OwnClaims, claim_labels
from seatrial.gate.profiles.profile import NAME_PREFIX
from seatrial.kube.informer import Change, Informer
from seatrial.kube.objects import name_of


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_what_a_walk_would_as_claims_come_change_and_go(seed):
    dice, informer = random.Random(seed), Informer(Mock(), queries.claims("shop"))
    own = OwnClaims(
        [{NAME_PREFIX: "data-db"}, {"app": "db", "volume": None}, {"app": "db", "tier": ""}]
    )
    found = 0

    for number in range(300):
        name = dice.choice(["data-db-0", "data-db-1", "data-db-x", "data-db-1-0", "logs", "wal"])
        labels = {key: dice.choice(["db", ""]) for key in dice.sample(["app", "volume", "tier"], 2)}
        metadata = {"name": name, "uid": f"{name}/{number // 20}", "labels": labels}
        informer._apply(Change(dice.choice(["MODIFIED", "DELETED"]), {"metadata": metadata}, 0))

        expected = sorted(filter(own.includes, informer), key=name_of)
        filed = {name_of(it): it for key in own.keys for it in informer.index(claim_labels)[key]}
        assert sorted(filter(own.includes, filed.values()), key=name_of) == expected
        found += len(expected)

    assert found > 100
