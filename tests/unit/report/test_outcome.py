import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.checks import failed, passed, skipped
from ansible_collections.gpudirect.rdma.plugins.module_utils.errors import HostError, explain
from ansible_collections.gpudirect.rdma.plugins.module_utils.outcome import judge
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.report.failure import failed_checks

PROOF = passed("rdma_loopback", "It ran.")
FAULT = failed("acs", "It is on.", cause="acs_enabled", fix="Clear it.")


@pytest.mark.parametrize(
    ("checks", "circumstances", "status"),
    [
        ([PROOF], {}, "verified"),
        ([passed("rdma_loopback", "It ran.", warning="Slowly."), skipped("gdrcopy_sanity", "Absent.")], {}, "verified"),
        ([], {}, "unproven"),
        ([passed("iommu", "Passthrough."), skipped("rdma_loopback", "Captured.")], {}, "unproven"),
        ([passed("cuda_kernel", "It ran."), skipped("rdma_loopback", "A vGPU.")], {}, "unproven"),
        ([PROOF], {"check_mode": True}, "unproven"),
        ([PROOF], {"proofs": ("pods",)}, "unproven"),
        ([PROOF], {"pending": ["Reboot."]}, "pending"),
        ([PROOF, FAULT], {}, "failed"),
        ([FAULT], {"pending": ["Reboot."], "check_mode": True}, "failed"),
        ([FAULT], {"dropped_out": True}, "failed"),
        ([PROOF], {"dropped_out": True, "pending": ["Reboot."]}, "unreachable"),
        ([FAULT], {"unreachable": "No route."}, "unreachable"),
    ],
)
def test_status(checks, circumstances, status):
    assert judge([check.to_dict() for check in checks], **circumstances)[0] == status


def test_a_check_with_an_unknown_status_is_no_pass():
    assert judge([PROOF.to_dict(), {**FAULT.to_dict(), "status": "error"}])[0] == "failed"


def test_a_modules_own_diagnosis_is_kept_and_its_fix_is_not_said_twice():
    (check,) = failed_checks(explain(HostError("It broke.", cause="own", fix="Fix it.", output="NO_PUBKEY 1")), "Do")
    assert (check.summary, check.cause, check.fix, check.evidence) == ("It broke.", "own", "Fix it.", "NO_PUBKEY 1")


def test_each_blocker_is_a_check():
    blockers = [{"id": "secure_boot", "message": "On."}, {"id": "disk", "message": "Full."}]
    checks = failed_checks({"msg": "Blocked.", "blockers": blockers}, "Plan")
    assert [(check.cause, check.summary) for check in checks] == [("secure_boot", "On."), ("disk", "Full.")]


def test_the_failed_items_of_a_loop_are_diagnosed():
    items = [{"stdout": "NO_PUBKEY 1"}, *[{"failed": True, "stderr": "No space left on device"}] * 2]
    assert [check.cause for check in failed_checks({"results": items}, "Copy")] == ["disk_full"]


def test_unknown_output_is_cut_to_its_end():
    (check,) = failed_checks({"msg": "non-zero return code", "stdout": "noise\n" * 5000 + "the end"}, "Build")
    assert (check.cause, check.summary) == ("task_failed", '"Build" failed: non-zero return code')
    assert "the end" in check.evidence
    assert len(check.evidence.splitlines()) == 15
