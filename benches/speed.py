"""Times bugsleuth beside roust and `git grep`, and prints each time with its ratio.

Needs Linux, git and openssl. It works on shared clones and changes neither repository.
"""

import argparse
import hashlib
import hmac
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import reports
from fakes import REPOSITORY, Call, Fakes

ABSENT = "zqxjabsent"
MIB = 1 << 20
SYMBOLS = ["vfs_read", "tcp_sendmsg", "kfree", "sk_buff", "probe"]
# Thousands of local variables have this name, and by its line each could be a constant.
VARIABLE = "page"


@dataclass
class Run:
    seconds: float
    heap_mib: float


def measure(command: Sequence[str | Path], stdin: str = "", **settings: str) -> Run:
    """The heap is anonymous resident memory, which leaves out git's mapped packs."""
    peak = 0

    def watch(status: Path) -> None:
        nonlocal peak
        while not done.wait(0.01):
            try:
                found = re.search(r"RssAnon:\s*(\d+)", status.read_text())
            except OSError:
                return
            peak = max(peak, int(found[1]) if found else 0)

    done, start, pipe = threading.Event(), time.perf_counter(), subprocess.PIPE
    environment = {"PATH": os.environ["PATH"], **settings}
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    threading.Thread(target=watch, args=[Path(f"/proc/{process.pid}/status")]).start()
    _, errors = process.communicate(stdin.encode())
    seconds = time.perf_counter() - start
    done.set()
    if process.returncode != (1 if ABSENT in command else 0):
        raise SystemExit(f"{command[0]} failed: {errors.decode()}")
    return Run(seconds, peak / 1024)


def typical(runs: Iterable[Run]) -> float:
    return median(run.seconds for run in runs)


def git(repository: Path, *arguments: str, stdin: str = "") -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    command = ["git", "-C", str(repository), *identity, *arguments]
    return subprocess.check_output(command, input=stdin, text=True).strip()


def row(name: str, ours: float, beside: str, theirs: float, unit: str = "s") -> None:
    figures = f"{ours:.3g} {unit} | {beside}: {theirs:.4g} {unit} | {ours / theirs:.2f}"
    print(f"| {name} | {figures} |", flush=True)


class Subject:
    """A clone of one repository, with a data folder of its own."""

    def __init__(self, binary: Path, origin: Path, folder: Path) -> None:
        self.binary, self.repo, self.data = binary, folder / "repo", folder / "data"
        folder.mkdir()
        git(folder, "clone", "--quiet", "--shared", "--no-checkout", str(origin.resolve()), "repo")

    def run(self, command: str, report: str, rev: str = "HEAD", **settings: str) -> Run:
        line: list[str | Path] = [self.binary, command, "--repo", self.repo, "--rev", rev, "-"]
        return measure(line, report, BUGSLEUTH_DATA_DIR=str(self.data), **settings)

    def cold(self, report: str, rev: str = "HEAD", command: str = "locate") -> Run:
        shutil.rmtree(self.data, ignore_errors=True)
        return self.run(command, report, rev)

    def git_grep(self) -> float:
        return typical(measure(["git", "-C", self.repo, "grep", ABSENT, "HEAD"]) for _ in range(5))

    def commit_index(self) -> str:
        return git(
            self.repo, "commit-tree", git(self.repo, "write-tree"), "-p", "HEAD", "-m", "Edit"
        )

    def code_files(self) -> list[str]:
        paths = git(self.repo, "ls-tree", "-r", "--name-only", "HEAD").splitlines()
        return [path for path in paths if path.endswith(".c")]

    def commit_edits(self, paths: list[str]) -> str:
        git(self.repo, "read-tree", "HEAD")
        for path in paths:
            text = git(self.repo, "show", f"HEAD:{path}") + "\nint edited;\n"
            blob = git(self.repo, "hash-object", "-w", "--stdin", stdin=text)
            git(self.repo, "update-index", "--cacheinfo", f"100644,{blob},{path}")
        return self.commit_index()

    def commit_every_tenth_file(self) -> str:
        entries = git(self.repo, "ls-tree", "-r", "HEAD").splitlines()[::10]
        git(self.repo, "read-tree", "--empty")
        git(self.repo, "update-index", "--index-info", stdin="\n".join(entries) + "\n")
        return git(self.repo, "commit-tree", git(self.repo, "write-tree"), "-m", "A tenth")


def warm_pair(subject: Subject, texts: list[str]) -> tuple[float, float]:
    """`locate` and `map` on reports that the cache has not seen."""
    times = []
    for command in ["locate", "map"]:
        subject.cold(texts[0], command=command)
        times.append(typical([subject.run(command, text) for text in texts[1:]]))
    return times[0], times[1]


def bench_django(django: Subject, rev: str, roust: Path | None) -> None:
    git(django.repo, "checkout", "--quiet", "-B", "bench", rev)
    texts = reports.DJANGO

    def peer(texts: Sequence[str], *flags: str) -> tuple[str, float]:
        if roust is None:
            return "`git grep`", django.git_grep()
        runs = (measure([roust, "--files-only", *flags, text, django.repo]) for text in texts)
        return "roust", typical(runs)

    ours = typical(django.cold(text) for text in texts[:5])
    row("django, cold", ours, *peer(texts[:5], "--reindex"))
    locate, mapped = warm_pair(django, texts)
    row("django, warm", locate, *peer(texts[1:]))
    row("django, `map`", mapped, "`locate`", locate)
    row("django, label to comment", label_to_comment(django), "`git grep`", django.git_grep())

    manual = "\n".join(path.read_text() for path in sorted(django.repo.glob("docs/topics/*.txt")))
    short, long = (django.run("locate", f"Slow\n{manual[:size]}") for size in [25_000, 250_000])
    row("A report ten times as long", long.seconds, "25 KB", short.seconds)
    row("The same, heap", long.heap_mib, "25 KB", short.heap_mib, "MiB")


def label_to_comment(django: Subject) -> float:
    fakes = Fakes(django.repo)
    path = "django/db/models/query.py"
    fakes.calls = [
        ("grep", {"pattern": "def bulk_update"}),
        ("find_symbol", {"name": "QuerySet"}),
        ("read_file", {"path": path}),
    ]
    quote = (django.repo / path).read_text().splitlines()[1]
    fakes.draft = {
        "root_cause": "The cause.",
        "affected_files": [
            {"path": path, "start_line": 2, "end_line": 2, "quote": quote, "reason": "Here."}
        ],
        "proposed_changes": [{"path": path, "description": "Mend it."}],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "Small."},
        "confidence": "high",
    }
    key = django.repo.with_name("key.pem")
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    settings = fakes.model_settings() | {
        "BUGSLEUTH_DATA_DIR": str(django.data),
        "BUGSLEUTH_LISTEN": "127.0.0.1:0",
        "BUGSLEUTH_WRITE_INTERVAL": "0",
        "BUGSLEUTH_REDELIVER_EVERY": "0",
        "BUGSLEUTH_APP_ID": "1",
        "BUGSLEUTH_PRIVATE_KEY_FILE": str(key),
        "BUGSLEUTH_WEBHOOK_SECRET": "secret",
        "BUGSLEUTH_GITHUB_API_URL": f"{fakes.url}/api/v3",
    }
    server = subprocess.Popen(
        [django.binary, "serve"], env=settings, stderr=subprocess.PIPE, text=True
    )
    try:
        url = next(line.split()[-1] for line in server.stderr or [] if "listening on" in line)
        times = [label(url, fakes, number, text) for number, text in enumerate(reports.DJANGO, 1)]
    finally:
        server.terminate()
    return median(times[1:])


def label(url: str, fakes: Fakes, number: int, report: str) -> float:
    fakes.reports[number] = report
    event = {
        "action": "labeled",
        "label": {"name": "bug"},
        "issue": {"number": number},
        "repository": REPOSITORY,
        "installation": {"id": 1},
    }
    body = json.dumps(event).encode()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "issues",
        "X-Hub-Signature-256": "sha256=" + hmac.new(b"secret", body, hashlib.sha256).hexdigest(),
    }
    start = time.perf_counter()
    urllib.request.urlopen(urllib.request.Request(f"{url}/webhook", body, headers)).close()
    posted, comment = fakes.comments.get(timeout=300)
    if "Likely cause" not in comment:
        raise SystemExit(f"the bot posted no diagnosis: {comment}")
    return posted - start


def bench_linux(linux: Subject) -> None:
    texts, floor = reports.LINUX, linux.git_grep()
    tenth = linux.cold(texts[0], linux.commit_every_tenth_file())
    cold = linux.cold(texts[0])
    index = sum(path.stat().st_size for path in linux.data.rglob("*")) / 1e6
    row("Linux, cold", cold.seconds, "`git grep`", floor)
    print(f"| Linux, index | {index:.0f} MB | | |")
    row("Ten times the files", cold.seconds, "a tenth of Linux", tenth.seconds)
    row("The same, heap", cold.heap_mib, "a tenth of Linux", tenth.heap_mib, "MiB")

    locate, mapped = warm_pair(linux, texts)
    row("Linux, warm", locate, "`git grep`", floor)
    files = linux.code_files()
    commits = [linux.commit_edits(files[start::1000][:20]) for start in range(3)]
    edited = typical(linux.run("locate", texts[0], commit) for commit in commits)
    row("Linux, after a commit of 20 files", edited, "`git grep`", floor)
    row("Linux, `map`", mapped, "`locate`", locate)

    greps: list[Call] = [("grep", {"pattern": each}) for each in [ABSENT, r"\bzq\w+_absent\("]]
    lookups: list[Call] = [("find_symbol", {"name": name}) for name in [*SYMBOLS, VARIABLE]]
    fakes = Fakes(linux.repo)
    fakes.calls = greps + lookups
    settings = fakes.model_settings() | {"BUGSLEUTH_EXPLORE_CALLS": str(len(fakes.calls))}
    linux.run("diagnose", texts[0], **settings)
    calls = [after - before for before, after in itertools.pairwise(fakes.turn_times)]
    row("Linux, slowest `grep`", max(calls[: len(greps)]), "`git grep`", floor)
    row("Linux, slowest `find_symbol`", max(calls[len(greps) : -1]), "`git grep`", floor)
    row(f"Linux, `find_symbol` of `{VARIABLE}`", calls[-1], "`git grep`", floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--django", type=Path, help="a clone of django")
    parser.add_argument("--django-rev", default="433dd737f94b09043f64b873b0ac067b3f97364b")
    parser.add_argument("--linux", type=Path, help="a repository that holds Linux at HEAD")
    parser.add_argument("--roust", type=Path, help="a peer to time beside it on django")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    options = parser.parse_args()
    if not options.django and not options.linux:
        parser.error("give --django, --linux or both")
    print("| | bugsleuth | Beside | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        if options.django:
            django = Subject(options.binary, options.django, Path(folder, "django"))
            bench_django(django, options.django_rev, options.roust)
        if options.linux:
            bench_linux(Subject(options.binary, options.linux, Path(folder, "linux")))


if __name__ == "__main__":
    main()
