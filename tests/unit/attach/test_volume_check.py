import os

from seatrial.attach.pod.records import VolumeReport
from seatrial.attach.pod.volume_check import check_volumes


def test_each_pod_finds_the_marker_of_the_previous_one(tmp_path):
    assert check_volumes("the first", [tmp_path]) == VolumeReport([None])
    assert check_volumes("second", [tmp_path]) == VolumeReport(["the first"])
    assert check_volumes("third", [tmp_path]) == VolumeReport(["second"])
    assert "No such file" in check_volumes("fourth", [tmp_path / "missing/volume"]).unwritable


def test_a_device_holds_its_note_in_its_first_sector(tmp_path):
    device = tmp_path / "device"
    device.write_bytes(bytes(4096))

    assert check_volumes("first", [device]) == VolumeReport([None])
    assert check_volumes("second", [device]) == VolumeReport(["first"])


def test_files_are_counted_and_a_change_of_their_owner_is_seen(tmp_path):
    assert check_volumes("first", [tmp_path], fill=1500).files == 1500
    assert check_volumes("second", [tmp_path]) == VolumeReport(["first"], None, 1500, None)

    os.utime(tmp_path / "seatrial-note", (0, 0))  # every file has changed since then
    (tmp_path / "seatrial-files/1/1499").unlink()

    third = check_volumes("third", [tmp_path])
    assert third.files == 1499
    assert third.ownership_seconds is not None
