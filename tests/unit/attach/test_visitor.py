import os

from seatrial.attach.pod.records import Visit
from seatrial.attach.pod.visitor import visit


def test_each_visit_finds_the_note_of_the_one_before(tmp_path):
    assert visit("the first", [tmp_path]) == Visit([None])
    assert visit("second", [tmp_path]) == Visit(["the first"])
    assert visit("third", [tmp_path]) == Visit(["second"])
    assert "No such file" in visit("fourth", [tmp_path / "missing/volume"]).unwritable


def test_a_device_holds_its_note_in_its_first_sector(tmp_path):
    device = tmp_path / "device"
    device.write_bytes(bytes(4096))

    assert visit("first", [device]) == Visit([None])
    assert visit("second", [device]) == Visit(["first"])


def test_files_are_counted_and_a_change_of_their_owner_is_seen(tmp_path):
    assert visit("first", [tmp_path], fill=1500).files == 1500
    assert visit("second", [tmp_path]) == Visit(["first"], None, 1500, None)

    os.utime(tmp_path / "seatrial-note", (0, 0))  # every file has changed since then
    (tmp_path / "seatrial-files/1/1499").unlink()

    third = visit("third", [tmp_path])
    assert third.files == 1499
    assert third.ownership_seconds is not None
