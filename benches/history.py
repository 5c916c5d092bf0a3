"""Asks each report again 30 commits after its fix, and counts how often the first message names it.

The 30 are steps along the default branch, so with merges there are more. A case whose fix is not
on that branch is left out.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from false_warnings import Json, find_fix, git

STEPS = 30


def later_case(clone: Path, case: Json) -> Json | None:
    fix = find_fix(clone, case, "HEAD")
    if not fix:
        return None
    line = git(clone, "rev-list", "--first-parent", "--reverse", f"{fix}..HEAD").split()
    descendants = set(git(clone, "rev-list", "--ancestry-path", f"{fix}..HEAD").split())
    later = [commit for commit in line if commit in descendants]
    return {**case, "base_commit": later[STEPS - 1], "fix_commit": fix} if later[STEPS:] else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--clones", type=Path, required=True, help="each as OWNER__NAME")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    options = parser.parse_args()
    found = (
        later_case(options.clones / case["repo"].replace("/", "__"), case)
        for case in map(json.loads, options.cases.open())
    )
    cases = {case["id"]: case for case in found if case}
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps(case) + "\n" for case in cases.values())
        file.flush()
        command = [options.binary, "eval", file.name, "--clones", options.clones]
        scores = json.loads(subprocess.check_output([*command, "--format", "json"]))["cases"]
    named = 0
    for score in scores:
        if cases[score["id"]]["fix_commit"] in score["first_message_commits"]:
            named += 1
        else:
            print(score["id"], "file rank", score["file_rank"], score["error"] or "")
    print(f"The first message names the fix for {named} of {len(scores)} reports.")


if __name__ == "__main__":
    main()
