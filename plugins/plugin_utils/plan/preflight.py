"""What the plan asks apt before the first change, and the blockers that a repository's failure makes."""

from __future__ import annotations

from collections.abc import Mapping

from . import swap
from .context import Context, Section
from .resolution import Choice

# These roles put their own choices to apt. Any other's packages are simply all needed.
_OWN_CHOICES = ("cuda", "doca_ofed")


def plan(ctx: Context, sections: Mapping[str, Section]) -> Section:
    asked = {group["id"] for group in ctx.resolutions.groups}
    for role, section in sections.items():
        if section.get("install") and role not in (*asked, *_OWN_CHOICES):
            choice = Choice(f"the packages of the {role} role", section["install"])
            ctx.resolutions.pick(role, role, [choice], f"Check the host's apt sources, or set {role}_enabled=false.")
    owners = {each["name"]: role for role, section in sections.items() for each in section.get("repositories", [])}
    for error in (ctx.run.preflight or {}).get("repository_errors", []):
        roles = [owners[error["name"]]] if error["name"] in owners else []
        ctx.findings.block(error.get("cause") or "repository_unusable", error["message"], *roles)
    return {
        "needed": ctx.survey.live and bool(ctx.resolutions.open_roles & ctx.run.roles),
        "groups": ctx.resolutions.groups,
        "way_back": swap.at_stake(ctx),
        # Each choice of driver brings its own pins, so those of an earlier run must not count.
        "repositories": [
            {"name": each["name"], "state": "absent"} if each["name"] == "driver" else each
            for section in sections.values()
            for each in section.get("repositories", [])
        ],
    }
