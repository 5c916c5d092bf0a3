"""Counts how often bugsleuth warns of a real fix. A warning that it undoes a commit may be true,
and is counted apart. Any other is a false one.

A case's fix is the first commit of the next year that changes one of its gold files from what it was at the
base. It is proposed as a change at that commit's parent, by a structurer on loopback.
"""

import argparse
import json
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

MAX_FILES = 10
YEAR_SECONDS = 365 * 24 * 3600
Json = dict[str, Any]


def git(clone: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def find_fix(clone: Path, case: Json, tips: str = "--all") -> str | None:
    if "fix_commit" in case:
        return str(case["fix_commit"])
    base, path = case["base_commit"], case["gold_files"][0]
    before = git(clone, "rev-parse", f"{base}:{path}").strip()
    log = ["log", tips, "--no-merges", "--reverse", "--raw", "--no-abbrev", "--format=%H"]
    # Comparing the trees of all later commits would take most of the time.
    until = int(git(clone, "log", "-1", "--format=%ct", base) or 0) + YEAR_SECONDS
    commit = ""
    for line in git(clone, *log, f"--until={until}", f"^{base}", "--", path).splitlines():
        if not line.startswith(":"):
            commit = line or commit
        elif line.split()[2] == before:
            changed = git(clone, "diff", "--name-only", f"{commit}^", commit).splitlines()
            if set(case["gold_files"]) <= set(changed):
                return commit
    return None


def as_change(path: str, old: str, new: str) -> Json:
    """The whole file is replaced, so that the text before stands exactly once in it."""
    return {"path": path, "description": "Fix.", "before": old, "after": new, "new_file": not old}


def draft_of(clone: Path, fix: str, case: Json) -> Json:
    listed = git(clone, "diff", "--no-renames", "--name-only", "--diff-filter=AM", f"{fix}^", fix)
    gold = case["gold_files"]
    is_code = [path for path in listed.splitlines() if Path(path).suffix == Path(gold[0]).suffix]
    paths = [*gold, *(path for path in is_code if path not in gold)]
    texts = [
        (path, *(git(clone, "show", f"{at}:{path}") for at in [f"{fix}^", fix])) for path in paths
    ]
    number, quote = next(
        (n, line)
        for n, line in enumerate(texts[0][1].split("\n"), 1)
        if len(line) > 20 and any(map(str.isalpha, line))
    )
    place = {"path": gold[0], "start_line": number, "end_line": number, "quote": quote}
    return {
        "root_cause": "A real fix.",
        "affected_files": [{**place, "reason": "Changed."}],
        "proposed_changes": [as_change(*text) for text in texts],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "Merged."},
        "confidence": "high",
    }


class Structurer(BaseHTTPRequestHandler):
    draft = ""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": self.draft}}]}).encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--clones", type=Path, required=True, help="each as OWNER__NAME")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    options = parser.parse_args()
    server = HTTPServer(("127.0.0.1", 0), Structurer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    checked = warned = undoing = 0
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.md")
        report.write_text("A real fix\n")
        settings = {
            "BUGSLEUTH_DATA_DIR": folder,
            "BUGSLEUTH_STRUCTURER": "chat:fix",
            "BUGSLEUTH_STRUCTURER_URL": f"http://127.0.0.1:{server.server_port}/v1",
        }
        for case in map(json.loads, options.cases.open()):
            clone = options.clones / case["repo"].replace("/", "__")
            fix = find_fix(clone, case)
            if (
                not fix
                or len((draft := draft_of(clone, fix, case))["proposed_changes"]) > MAX_FILES
            ):
                continue
            Structurer.draft = json.dumps(draft)
            command = [options.binary, "diagnose", report, "--explorer-report", report]
            command += ["--repo", clone, "--rev", f"{fix}^", "--format", "json"]
            printed = subprocess.run(command, env=settings, capture_output=True, check=False).stdout
            diagnosis = json.loads(printed or "{}").get("diagnosis")
            if diagnosis and diagnosis["patch"]:
                found = [
                    text for change in diagnosis["proposed_changes"] for text in change["warnings"]
                ]
                checked += 1
                is_undoing = [text.startswith(("It undoes", "It rewrites")) for text in found]
                warned += not all(is_undoing)
                undoing += any(is_undoing)
                if found:
                    print(case["id"], fix[:9], *found, flush=True)
    print(f"{warned} of {checked} real fixes were warned of, and {undoing} of undoing a commit.")


if __name__ == "__main__":
    main()
