import ast
import re
from collections import Counter

from ansible_collections.gpudirect.rdma.plugins.module_utils.diagnosis.table import SIGNATURES

from tools import troubleshooting

SOURCES = [path.read_text() for path in (troubleshooting.ROOT / "plugins").rglob("*.py")]
TOPICS = (*troubleshooting.OF_CHECKS.values(), *troubleshooting.BLOCKERS.values())
LISTED = Counter(cause for causes in TOPICS for cause in causes)
# The calls whose first text is a blocker's name. `report` is a blocker or a warning, as the case may be.
BLOCKS = re.compile(r"\b(block|block_once|report|_WrongError)\b")
# These are made of a role's name.
OF_A_ROLE = re.compile(r"^(gdrcopy|dpdk_gpudev|doca_gpunetio)(?=_unusable$)")


def test_the_page_is_current():
    assert troubleshooting.PAGE.read_text() == troubleshooting.page(), "run python tools/troubleshooting.py"


def _given_as_causes(source):
    """What follows `cause=` or is assigned to `cause`, the keys of a table of fixes, and the blockers."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.keyword) and node.arg == "cause":
            yield from _literals(node.value)
        elif isinstance(node, ast.Call) and BLOCKS.search(ast.unparse(node.func)):
            yield from (word for argument in node.args[:2] for word in _literals(argument))
        elif isinstance(node, ast.Assign) and re.search(r"\bcause\b|FIXES", ast.unparse(node.targets[0])):
            values = node.value.keys if isinstance(node.value, ast.Dict) else [node.value]
            yield from (word for value in filter(None, values) for word in _literals(value))


def _literals(node):
    if isinstance(node, ast.Constant):
        return [node.value] if re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+", str(node.value)) else []
    parts = getattr(node, "elts", None) or getattr(node, "values", ())
    parts = (node.body, node.orelse) if isinstance(node, ast.IfExp) else parts
    return [word for part in parts if not isinstance(node, ast.JoinedStr) for word in _literals(part)]


def test_every_cause_has_its_entry():
    in_code = {cause for source in SOURCES for cause in _given_as_causes(source)}
    rows = re.findall(r"(?m)^\| `\w+` \|.*\|(.*)\|$", (troubleshooting.ROOT / "docs/verify.md").read_text())
    in_the_manual = {cause for row in rows for cause in re.findall(r"`([a-z0-9]+_\w+)`[,;]? ", row)}
    assert sorted((in_code | in_the_manual) - set(LISTED) - set(SIGNATURES)) == []


def test_every_entry_is_a_cause_that_the_code_can_give_and_stands_once():
    code = "".join(SOURCES)
    assert [cause for cause in LISTED if f'"{OF_A_ROLE.sub("{role}", cause)}"' not in code] == []
    assert [cause for cause, count in LISTED.items() if count > 1 or cause in SIGNATURES] == []
