import json

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis.engine import diagnose

from tests.unit.diagnosis.disguises import DISGUISES


def likeliest(text):
    return next((finding["cause"] for finding in diagnose(text)), "none")


@pytest.mark.parametrize("disguise", DISGUISES.values(), ids=DISGUISES)
@pytest.mark.parametrize("name", ["logs.jsonl", "logs-2.jsonl"])
def test_every_field_report_gets_its_cause_first(test_data, name, disguise):
    reports = [json.loads(line) for line in (test_data / "field" / name).read_text().splitlines()]
    assert {r["id"]: likeliest(disguise(r["text"])) for r in reports} == {r["id"]: r["cause"] for r in reports}


@pytest.mark.parametrize("folder", ["outputs", "outputs-2"])
def test_the_output_of_runs_that_passed_has_no_findings(test_data, folder):
    outputs = test_data / "field" / folder
    passed = [name for name, reading in json.loads((outputs / "expected.json").read_text()).items() if reading["ok"]]
    assert passed
    assert {name: diagnose((outputs / name).read_bytes()) for name in passed} == {name: [] for name in passed}
