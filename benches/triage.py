"""Times `bugsleuth triage` on 10,000 and 100,000 reviews, in Play Console's format, and on
1,000 crash logs in a folder and in one file.

Each review joins parts of two from a labelled set, so that hardly any two are alike.
"""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from speed import measure, row

COLUMNS = ["App Version Name", "Review Submit Date and Time", "Star Rating", "Review Text"]


def write_export(file: Path, texts: list[list[str]], count: int) -> None:
    chance = random.Random(1)
    with file.open("w", encoding="utf-16", newline="") as export:
        writer = csv.writer(export)
        writer.writerow(["Package Name", *COLUMNS])
        for _ in range(count):
            start, end = chance.sample(texts, 2)
            text = " ".join(start[: len(start) * 3 // 4 + 1] + end[len(end) * 3 // 4 :])
            version, day = f"2.{chance.randrange(9)}", chance.randint(10, 28)
            writer.writerow(
                ["app", version, f"2026-01-{day}T12:00:00Z", chance.randint(1, 5), text]
            )


def time_logs(binary: Path, folder: Path) -> tuple[float, float]:
    """The least of five runs on the folder, and on the one file."""
    frames = "".join(f"\tat com.shop.Step{step}.run(Step{step}.java:9)\n" for step in range(20))
    logs = [
        f"java.lang.IllegalStateException: item {number}\n"
        f"\tat com.shop.Cart.total{number % 50}(Cart.java:{number})\n{frames}"
        for number in range(1000)
    ]
    (folder / "logs").mkdir()
    for number, log in enumerate(logs):
        (folder / "logs" / f"{number}.txt").write_text(log)
    (folder / "all.txt").write_text("\n".join(logs))
    apart, together = (
        min(measure([binary, "triage", folder / name]).seconds for _ in range(5))
        for name in ["logs", "all.txt"]
    )
    return apart, together


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path, help="JSON Lines with a `body`")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    options = parser.parse_args()
    texts = [json.loads(line)["body"].split() for line in options.reviews.open()]
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        export = Path(folder, "reviews.csv")
        for count in [10_000, 100_000]:
            write_export(export, texts, count)
            runs.append(measure([options.binary, "triage", "--format", "json", export]))
        apart, together = time_logs(options.binary, Path(folder))
    small, large = runs
    print("| | bugsleuth | Beside | Ratio |\n|---|---|---|---|")
    row("Ten times the reviews, heap", large.heap_mib, "10,000", small.heap_mib, "MiB")
    row("Ten times the reviews", large.seconds, "10,000", small.seconds)
    row("1,000 logs in a folder", apart, "in one file", together)


if __name__ == "__main__":
    main()
