"""A message is one line. With JSON logs, so is whatever else reaches standard error."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest

NOISE = r"""
import asyncio, logging, threading, warnings
from seatrial.runtime import logs

logs.configure(as_json=True, verbose=False)
ours, kopfs = logging.getLogger("seatrial.part"), logging.getLogger("kopf.objects")

class Fragile:
    def __del__(self):
        raise KeyError("in a destructor")

async def work(name):
    with logs.about({"kind": "Probe", "namespace": "a", "name": name, "uid": "1"}):
        await asyncio.sleep(0)
        ours.info("of %s", name)
        logging.getLogger("library").warning("of nobody")

async def main():
    await asyncio.gather(work("one"), work("two"))

asyncio.run(main())
ours.info('two\nlines, "quoted", \u2028 \udc80')
ours.debug("hidden")
kopfs.error("kopf's", extra={"k8s_ref": {"kind": "Audit", "namespace": None, "name": "b"}})
warnings.warn("a warning")
threading.Thread(target=lambda: 1 / 0).start()
Fragile()
"""


def log_of(*arguments):
    environment = {**os.environ, "KUBECONFIG": "/nonexistent"}
    command = [sys.executable, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.stdout == ""
    return result.returncode, [json.loads(line) for line in result.stderr.splitlines()]


@pytest.fixture(scope="module")
def entries():
    return log_of("-c", NOISE)[1]


def test_a_line_names_the_resource_that_it_concerns_and_no_other(entries):
    named = {
        each["message"]: [each[key] for key in ("kind", "namespace", "name") if key in each]
        for each in entries
        if "name" in each
    }

    assert named == {
        "of one": ["Probe", "a", "one"],
        "of two": ["Probe", "a", "two"],
        "kopf's": ["Audit", "b"],
    }


def test_a_message_arrives_whole_with_its_level_and_time(entries):
    (entry,) = [each for each in entries if each["message"].startswith("two")]

    assert datetime.fromisoformat(entry.pop("time")).tzname() == "UTC"
    assert entry == {
        "level": "info",
        "logger": "seatrial.part",
        "message": 'two\nlines, "quoted", \u2028 \udc80',
    }
    assert "hidden" not in [each["message"] for each in entries]


def test_in_a_text_log_a_message_can_neither_forge_a_line_nor_steer_the_terminal():
    script = (
        "from seatrial.runtime import logs; logs.configure(as_json=False, verbose=False);"
        r"logs.log.info('one\nERROR two\x1b[2J')"
    )

    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    (line,) = result.stderr.splitlines()
    assert line.endswith(r"INFO seatrial.runtime.logs: one\nERROR two\x1b[2J")


def test_warnings_and_stray_exceptions_are_logged_too(entries):
    last_lines = {each["traceback"].splitlines()[-1] for each in entries if "traceback" in each}

    assert last_lines == {"ZeroDivisionError: division by zero", "KeyError: 'in a destructor'"}
    assert any("UserWarning: a warning" in each["message"] for each in entries)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--image-pull-secret=A B", "is not the name of a Secret"),
        ("--verbose", "there is no kubeconfig at"),
    ],
)
def test_the_error_that_ends_the_operator_is_logged(flag, message):
    code, logged = log_of("-m", "seatrial", "run", "--image=a", "--log-format=json", flag)

    assert (code, logged[-1]["level"]) == (2, "critical")
    assert message in logged[-1]["message"]


def test_so_is_an_unforeseen_one_with_its_traceback():
    broken = "import sys; sys.modules['kopf'] = None; from seatrial.cli.main import main; main()"

    code, (entry,) = log_of("-c", broken, "run", "--image=a", "--log-format=json")

    assert (code, entry["level"]) == (2, "critical")
    assert "ModuleNotFoundError" in entry["traceback"]
