"""Measures the complaint groups of `bugsleuth triage` on the pairs in complaint_pairs*.tsv.

The pairs are model-labelled: a language model read each, and no person checked it. A pair is
the same if a maintainer would track both in one issue. Two that say only "it crashes" are the same;
a specific complaint and a vague one are not, nor are two that name no symptom.

They were drawn with a seed, without regard to the groups, from the distinct bug reviews of up to 60
words: two fifths where one is among the other's three nearest by all-MiniLM-L6-v2, two fifths
likewise by TF-IDF cosine, and a fifth that share a word found in at most ten reviews. The tuning
file has the first two sorts only. So the figures hold for reviews that look alike, not for all
pairs. No pair is in two files, but the reviews are the same in all.

Tune on the tuning file and on the even lines of complaint_pairs.tsv (the header is line 1). Report
its odd lines and the fresh file, which was drawn and labelled after the method was fixed.

Most true pairs say only that the app crashes, so precision is also given for the other groups.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Pair = tuple[str, str, bool]


def triage(binary: Path, reviews: dict[str, Json]) -> Json:
    rows = [{"id": r["id"], "title": r["title"], "text": r["body"]} for r in reviews.values()]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "reviews.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [str(binary), "triage", "--as", "reviews", "--format", "json", str(file)]
        result: Json = json.loads(subprocess.check_output(command))
    return result


def together(first: Json, second: Json) -> bool:
    return first.get("group") is not None and first["group"] == second.get("group")


def read_pairs(name: str) -> list[Pair]:
    lines = Path(__file__).with_name(name).read_text().splitlines()[1:]
    return [(a, b, same == "1") for a, b, same in map(str.split, lines)]


def share(part: int, whole: int) -> str:
    return f"{part / max(whole, 1):.2f} ({part}/{whole})"


def score(name: str, pairs: list[Pair], items: dict[str, Json], groups: dict[str, Json]) -> None:
    joined = [
        (groups[items[a]["group"]], same) for a, b, same in pairs if together(items[a], items[b])
    ]
    named = [same for group, same in joined if not group["note"]]
    right = sum(same for _, same in joined)
    print(
        f"| {name} | {len(pairs)} | {share(right, len(joined))} "
        f"| {share(right, sum(same for _, _, same in pairs))} "
        f"| {share(sum(named), len(named))} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path, help="JSON Lines with `id`, `title`, `body`, `kind`")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    parser.add_argument("--errors", action="store_true", help="show the wrong tuning pairs")
    options = parser.parse_args()
    reviews = {r["id"]: r for r in map(json.loads, options.reviews.open()) if r["kind"] == "bug"}
    pairs = read_pairs("complaint_pairs.tsv")
    tuned = pairs[::2] + read_pairs("complaint_pairs_tuning.tsv")
    fresh = read_pairs("complaint_pairs_fresh.tsv")
    result = triage(options.binary, reviews)
    items = {item["id"]: item for item in result["items"]}
    groups = {group["id"]: group for group in result["groups"]}
    print("| | Pairs | Precision | Recall | Precision with a subject |")
    print("|---" * 5 + "|")
    for name, part in [("Tuned on", tuned), ("Odd lines", pairs[1::2]), ("Fresh", fresh)]:
        score(name, part, items, groups)
    if not options.errors:
        return
    keywords = {group["id"]: group["keywords"] for group in result["groups"]}
    for a, b, same in tuned:
        if together(items[a], items[b]) != same:
            print("\nWrongly split" if same else "\nWrongly joined")
            for item, review in [(items[a], reviews[a]), (items[b], reviews[b])]:
                text = " ".join(f"{review['title']} {review['body']}".split())
                print(f"  {item['id']} {item['kind']} {keywords.get(item.get('group'))}: {text}")


if __name__ == "__main__":
    main()
