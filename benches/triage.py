"""Times `bugsleuth triage` on 10,000 and 100,000 reviews, in Play Console's format.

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
    small, large = runs
    print("| | bugsleuth | Beside | Ratio |\n|---|---|---|---|")
    row("Ten times the reviews, heap", large.heap_mib, "10,000", small.heap_mib, "MiB")
    row("Ten times the reviews", large.seconds, "10,000", small.seconds)


if __name__ == "__main__":
    main()
