"""Replays real fixes with their own tests as a model's answers, and counts what the proof says.

A `fix` is proposed at its parent, and should come out as `fixed`. With a comment in place of its
change it must not. A `regression` should be bisected to the commit that `git bisect run` finds.
The report is the commit's subject. The clones are checked out by force, so keep no work in them.
"""

import argparse
import csv
import json
import os
import re
import shlex
import subprocess
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from http.server import HTTPServer
from pathlib import Path

from false_warnings import Json, Structurer, git

TEST = re.compile(r"(^|/)tests?/|_test\.go$")
COMMENTS = {".py": "#", ".js": "//", ".go": "//", ".rs": "//"}
# Some suites try other hosts. This takes the network away, and nothing else.
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]


def as_edit(path: str, old: str, new: str) -> Json:
    """From the first line that differs to the last, widened until it stands once in the file."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    pairs = list(zip(before, after))
    head = next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
    pairs = list(zip(before[head:][::-1], after[head:][::-1]))
    tail = next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
    while True:
        head, tail = max(head - 1, 0), max(tail - 1, 0)
        cut, put = ("".join(lines[head : len(lines) - tail]) for lines in [before, after])
        if "".join(old.split()).count("".join(cut.split())) == 1 or head == tail == 0:
            break
    return {"path": path, "description": "Fix.", "before": cut, "after": put, "new_file": not old}


@dataclass
class Case:
    clone: Path
    fix: str
    command: str
    seconds: int

    def __post_init__(self) -> None:
        listed = git(self.clone, "diff", "--name-only", f"{self.fix}^", self.fix).splitlines()
        code = [path for path in listed if Path(path).suffix in COMMENTS]
        self.test = next(filter(TEST.search, code))
        self.sources = [path for path in code if not TEST.search(path)]
        self.variables = {name: value for name, value in os.environ.items() if "SLEUTH" not in name}
        self.variables["PATH"] = f"{self.clone}/.venv/bin:{os.environ['PATH']}"

    def texts(self, path: str) -> tuple[str, str]:
        old, new = (git(self.clone, "show", f"{at}:{path}") for at in [f"{self.fix}^", self.fix])
        return old, new

    def check_out(self, revision: str) -> None:
        subprocess.run(["git", "-C", self.clone, "checkout", "-qf", revision], check=True)

    def draft(self, is_emptied: bool) -> Json:
        path = self.sources[0]
        old = self.texts(path)[0]
        changes = [as_edit(source, *self.texts(source)) for source in self.sources]
        if is_emptied:
            # With no change at all, the second step would not be run, and so could not go wrong.
            changes = [as_edit(path, old, f"{old}\n{COMMENTS[Path(path).suffix]} Nothing.\n")]
        number, quote = next(
            (n, line)
            for n, line in enumerate(old.split("\n"), 1)
            if len(line) > 20 and any(map(str.isalpha, line))
        )
        place = {"path": path, "start_line": number, "end_line": number, "quote": quote}
        return {
            "root_cause": "A real fix.",
            "affected_files": [{**place, "reason": "Changed."}],
            "proposed_changes": changes,
            "regression_test": as_edit(self.test, *self.texts(self.test)),
            "assessment": {"complexity": "low", "risk": "low", "rationale": "Merged."},
            "confidence": "high",
        }

    def plain_command(self) -> list[str]:
        test = Path(self.test)
        values = {"file": test, "dir": f"./{test.parent}", "name": test.name.partition(".")[0]}
        words = [word.format(**values) for word in shlex.split(self.command)]
        return [*OFFLINE, "timeout", str(self.seconds), "env", *words]

    def exit_codes(self) -> list[int]:
        """Of the test without the change and with it, with no part of bugsleuth."""
        codes = []
        for paths in [[self.test], self.sources]:
            git(self.clone, "checkout", self.fix, "--", *paths)
            codes.append(self.run(self.plain_command()).returncode)
        self.check_out(f"{self.fix}^")
        return codes

    def git_bisect(self, good: str) -> str:
        """The command must pick the one test, since the fix's test file goes everywhere whole."""
        step = (
            f"git checkout {self.fix} -- {shlex.quote(self.test)} || exit 125; "
            f"{shlex.join(self.plain_command())}; code=$?; git reset -q --hard; [ $code = 0 ]"
        )
        for end, code in [(f"{self.fix}^", 1), (good, 0)]:
            self.check_out(end)
            if self.run(["sh", "-c", step]).returncode != code:
                return f"(no regression: see {end})"
        git(self.clone, "bisect", "start", f"{self.fix}^", good)
        printed = self.run(["git", "bisect", "run", "sh", "-c", step]).stdout
        git(self.clone, "bisect", "reset")
        found = re.search(r"^(\w{40}) is the first bad commit", printed, re.MULTILINE)
        return found[1] if found else "(none)"

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.clone, env=self.variables, capture_output=True, text=True, check=False
        )


@dataclass
class Bench:
    binary: Path
    port: int
    folder: Path

    def prove(self, case: Case, kind: str) -> Json:
        case.check_out(f"{case.fix}^")
        report = self.folder / "report.md"
        report.write_text(git(case.clone, "log", "-1", "--format=%s", case.fix))
        Structurer.draft = json.dumps(case.draft(kind == "emptied"))
        command = [
            *["env", f"BUGSLEUTH_DATA_DIR={self.folder}", "BUGSLEUTH_STRUCTURER=chat:fix"],
            f"BUGSLEUTH_STRUCTURER_URL=http://127.0.0.1:{self.port}/v1",
            f"BUGSLEUTH_PROOF_TIMEOUT={case.seconds}s",
            *[str(self.binary), "diagnose", str(report), "--explorer-report", str(report)],
            *["--test", case.command, "--format", "json"],
        ]
        done = case.run(command if kind == "regression" else [*command, "--no-bisect"])
        (self.folder / f"{case.fix}-{kind}.json").write_text(done.stdout)
        diagnosis = json.loads(done.stdout or "{}").get("diagnosis") or {}
        return diagnosis.get("proof") or {"status": "no_proof", "reason": done.stderr[-500:]}

    def replay(self, case: Case, kind: str, good: str) -> tuple[str, str]:
        """The outcome to count, and more words on it."""
        proof = self.prove(case, kind)
        status = proof["status"]
        if kind == "regression":
            origin, expected = proof.get("origin") or {}, case.git_bisect(good)
            outcome = "same" if origin.get("commit") == expected else "differs"
            return outcome, f"{status}, {origin}, git: {expected}"
        words = proof.get("reason") or proof.get("broken_tests") or proof.get("failure") or ""
        if kind == "fix" and status != "fixed":
            return status, f"{words}; plain exit codes: {case.exit_codes()}"
        return status, str(words)


def main() -> None:
    kinds = ["fix", "emptied", "regression"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--clones",
        type=Path,
        required=True,
        help="each as OWNER__NAME, with its dependencies installed, those of Python in .venv",
    )
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("replay_cases.tsv"))
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--keep", type=Path, help="a folder for the results' JSON")
    parser.add_argument(
        "--timeout", type=int, default=600, help="the seconds for one proof, or one plain run"
    )
    options = parser.parse_args()
    server = HTTPServer(("127.0.0.1", 0), Structurer)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    lines = [line for line in options.cases.read_text().splitlines() if not line.startswith("#")]
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(options.binary.resolve(), server.server_port, folder)
        for repository, fix, good, command in csv.reader(lines, delimiter="\t"):
            clone = options.clones.resolve() / repository.replace("/", "__")
            case = Case(clone, fix, command, options.timeout)
            for kind in options.kinds:
                if (kind == "regression") == (good != "-"):
                    start = time.monotonic()
                    outcome, words = bench.replay(case, kind, good)
                    counts[kind, outcome] += 1
                    took = f"{time.monotonic() - start:.0f} s"
                    print(repository, fix, kind, outcome, took, words, sep="\t", flush=True)
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind}: {count} {outcome}")


if __name__ == "__main__":
    main()
