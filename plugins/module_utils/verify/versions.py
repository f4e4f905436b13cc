"""Holds a host to the versions that the user named."""

from __future__ import annotations

from .. import versions
from ..checks import Check, failed, passed, skipped
from .host import Host

ID = "named_versions"
_MOST_SHOWN = 6
_NOT_OURS = {
    "kernel": "Boot the kernel that is expected, or change gpudirect_expect_kernel.",
    "nic_firmware": "Burn the firmware with nic_firmware_image, or change gpudirect_expect_nic_firmware.",
}


def check(host: Host) -> Check:
    named, binding = host.wanted.get("named", {}), host.wanted.strict or host.wanted.get("expect.locked")
    unread = " ".join(each["message"] for each in host.wanted.get("blockers", []) if each["id"] == "bad_value")
    if unread and host.wanted.get("expect.locked"):
        return failed(ID, unread, cause="bad_value", fix="Correct the variable. What cannot be read is not verified.")
    wrong = versions.differences(host.survey, named)
    lines = [f"{versions.TITLES.get(name, name)} is {have}, not {named[name]}" for name, have in wrong.items()]
    more = f", and {len(lines) - _MOST_SHOWN} more differ" * (len(lines) > _MOST_SHOWN)
    summary = f"On this host {'; '.join(lines[:_MOST_SHOWN])}{more}."
    if wrong and (binding or wrong.keys() & _NOT_OURS.keys()):
        fixes = (
            _NOT_OURS.get(name, "Run site.yml with the same variables, which installs what they name.")
            for name in wrong
        )
        return failed(ID, summary, cause="version_drift", fix=" ".join(dict.fromkeys(fixes)), evidence="\n".join(lines))
    if wrong:
        return Check(
            ID,
            "skip",
            summary,
            warning=f"{summary} Under a lock or with verify_expect=plan, that fails. {unread}".strip(),
        )
    parts = versions.found(host.survey)
    if unknown := [versions.TITLES[name] for name in named if name in versions.TITLES and name not in parts]:
        return skipped(ID, f"None that is known differs, but these are unknown: {', '.join(unknown)}.")
    if not named:
        return Check(ID, "skip", "No version is named.", warning=unread or None)
    evidence = "\n".join(f"{name}: {version}" for name, version in named.items())
    return passed(ID, "Every version that is named is there.", evidence=evidence, warning=unread or None)
