"""For check-image: takes the image `bugsleuth` from `setup` to a diagnosis and a restored backup.

The containers share the host's network, to reach a fake GitHub and a fake model on loopback.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from fakes import Fakes
from speed import git, label

FAULTY_FILE = "timecard/durations.py"
# The flags of deploy/compose.yml.
CONFINED = ["--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
WITH_VOLUME = ["run", "--init", *CONFINED, "-v", "bugsleuth:/data"]
RUN = [*WITH_VOLUME, "--network", "host"]


class FakesWithSetup(Fakes):
    def api(self, path: str, body: bytes) -> object:
        if not path.endswith("/conversions"):
            return super().api(path, body)
        key = subprocess.check_output(["openssl", "genrsa", "2048"], text=True)
        return {"id": 1, "slug": "bugsleuth", "pem": key, "webhook_secret": "secret"}


def podman(*arguments: str) -> str:
    return subprocess.check_output(["podman", *arguments], text=True).strip()


def check(what: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"check-image: not so: {what}")
    print(f"ok  {what}", flush=True)


def eventually(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def log_of(container: str) -> str:
    command = ["podman", "logs", container]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def is_healthy(container: str) -> bool:
    command = ["podman", "healthcheck", "run", container]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def start_fakes(folder: Path) -> Fakes:
    origin = Path(shutil.copytree("fixtures/demo/app", folder / "app"))
    git(origin, "init", "--quiet")
    git(origin, "add", ".")
    git(origin, "commit", "--quiet", "--message", "Start")
    fakes = FakesWithSetup(origin)
    fakes.calls = [("read_file", {"path": FAULTY_FILE})]
    quote = (origin / FAULTY_FILE).read_text().splitlines()[0]
    place = {"path": FAULTY_FILE, "start_line": 1, "end_line": 1, "quote": quote, "reason": "Here."}
    fakes.draft = {
        "root_cause": "The cause.",
        "affected_files": [place],
        "proposed_changes": [{"path": FAULTY_FILE, "description": "Mend it."}],
        "assessment": {"complexity": "low", "risk": "low", "rationale": "Small."},
        "confidence": "high",
    }
    return fakes


def set_up(fakes: Fakes) -> None:
    address = f"127.0.0.1:{free_port()}"
    setup = ["setup", "--url", "https://bugs.example", "--listen", address]
    github = ["--github-api-url", f"{fakes.url}/api/v3"]
    settings = ["-e", f"BUGSLEUTH_LISTEN=127.0.0.1:{free_port()}"]
    podman(*RUN, *settings, "-d", "--name", "setup", "bugsleuth", *setup, *github)
    check("setup offers its page", eventually(lambda: "Open this page" in log_of("setup")))
    check("the health check fails with no server", not is_healthy("setup"))
    with urllib.request.urlopen(f"http://{address}/") as page:
        state = re.findall(r"state=(\w+)", page.read().decode())[0]
    urllib.request.urlopen(f"http://{address}/done?code=code&state={state}").close()
    check("setup stores the App", podman("wait", "setup") == "0")


def serve_with_defaults() -> None:
    podman(*WITH_VOLUME, "--network", "none", "-d", "--name", "offline", "bugsleuth")
    check("it is healthy with no setting and no network", eventually(lambda: is_healthy("offline")))
    podman("rm", "--force", "offline")


def serve(fakes: Fakes) -> None:
    address = f"127.0.0.1:{free_port()}"
    settings = fakes.model_settings() | {
        "BUGSLEUTH_LISTEN": address,
        "BUGSLEUTH_REDELIVER_EVERY": "0",
    }
    variables = [f"--env={name}={value}" for name, value in settings.items()]
    podman(*RUN, *variables, "-d", "--name", "serve", "bugsleuth")
    check("the health check passes", eventually(lambda: is_healthy("serve")))
    check("it runs as user 10001", podman("exec", "serve", "id", "-u") == "10001")

    label(f"http://{address}", fakes, 1, Path("fixtures/demo/report.md").read_text())
    jobs = ["exec", "serve", "bugsleuth", "jobs", "--state", "done"]
    check("a label gets a diagnosis", eventually(lambda: "bench/app#1" in podman(*jobs)))
    podman("exec", "serve", "bugsleuth", "backup", "/data/backup.db")
    podman("stop", "--time", "150", "serve")
    check("it stops cleanly", podman("wait", "serve") == "0")
    log = [json.loads(line) for line in log_of("serve").splitlines()]
    check("it logs JSON", any("listening on" in line["message"] for line in log))


def restore(folder: Path) -> None:
    podman("cp", "serve:/data/backup.db", str(folder))
    podman("rm", "setup", "serve")
    podman("volume", "rm", "bugsleuth")
    script = "cd /data && rm -f bugsleuth.db-* && install -m 600 /dev/stdin bugsleuth.db"
    command = ["podman", *RUN, "--rm", "-i", "--entrypoint", "sh", "bugsleuth", "-c", script]
    subprocess.run(command, input=(folder / "backup.db").read_bytes(), check=True)
    job = json.loads(podman(*RUN, "--rm", "bugsleuth", "jobs", "show", "1", "--format", "json"))
    check("a backup restores into a new volume", job["result"]["outcome"] == "diagnosed")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fakes = start_fakes(Path(folder))
        set_up(fakes)
        serve_with_defaults()
        serve(fakes)
        restore(Path(folder))


if __name__ == "__main__":
    main()
