"""Prints the cases with `other_files`, from which `eval` and `train` tell the tests of each fix.

A case whose fix is not found in the clone is printed as it is.
"""

import argparse
import json
from pathlib import Path

from false_warnings import find_fix, git


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--clones", type=Path, required=True, help="each as OWNER__NAME")
    options = parser.parse_args()
    for case in map(json.loads, options.cases.open()):
        clone = options.clones / case["repo"].replace("/", "__")
        if fix := find_fix(clone, case):
            changed = git(clone, "diff", "--name-only", "--no-renames", "--diff-filter=M", f"{fix}^", fix)
            case["other_files"] = sorted(set(changed.splitlines()) - set(case["gold_files"]))
        print(json.dumps(case))


if __name__ == "__main__":
    main()
