"""Measures the complaint groups of `bugsleuth triage` on the pairs in complaint_pairs.tsv.

The 400 pairs are model-labelled: a language model read each, and no person checked it. A pair is
the same if a maintainer would track both in one issue. Two that say only "it crashes" are the same;
a specific complaint and a vague one are not, nor are two that name no symptom.

They were drawn with a seed, without regard to the groups, from the distinct bug reviews of up to 60
words: 160 where one is among the other's three nearest by all-MiniLM-L6-v2, 160 likewise by TF-IDF
cosine, and 80 that share a word found in at most ten reviews. So the figures hold for reviews that
look alike, not for all pairs. Tune on the even lines (the header is line 1) and report the odd.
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


def score(name: str, pairs: list[Pair], items: dict[str, Json]) -> None:
    same = [(items[a], items[b]) for a, b, label in pairs if label]
    joined = sum(together(items[a], items[b]) for a, b, _ in pairs)
    right = sum(together(a, b) for a, b in same)
    ungrouped = sum(not (a.get("group") and b.get("group")) for a, b in same)
    kinds = sum(a["kind"] != b["kind"] for a, b in same if a.get("group") and b.get("group"))
    print(
        f"| {name} | {len(pairs)} | {len(same)} | {right / max(joined, 1):.3f} "
        f"| {right / len(same):.3f} | {2 * right / (joined + len(same)):.3f} "
        f"| {kinds} | {ungrouped} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", type=Path, help="JSON Lines with `id`, `title`, `body`, `kind`")
    parser.add_argument("--binary", type=Path, default=Path("target/release/bugsleuth"))
    parser.add_argument("--errors", action="store_true", help="show the even half's wrong pairs")
    options = parser.parse_args()
    reviews = {r["id"]: r for r in map(json.loads, options.reviews.open()) if r["kind"] == "bug"}
    lines = Path(__file__).with_name("complaint_pairs.tsv").read_text().splitlines()[1:]
    pairs = [(a, b, same == "1") for a, b, same in map(str.split, lines)]
    result = triage(options.binary, reviews)
    items = {item["id"]: item for item in result["items"]}
    print("| Lines | Pairs | Same | Precision | Recall | F1 | Split by kind | Split by no group |")
    print("|---" * 8 + "|")
    for name, part in [("All", pairs), ("Even", pairs[::2]), ("Odd", pairs[1::2])]:
        score(name, part, items)
    if not options.errors:
        return
    keywords = {group["id"]: group["keywords"] for group in result["groups"]}
    for a, b, same in pairs[::2]:
        if together(items[a], items[b]) != same:
            print("\nWrongly split" if same else "\nWrongly joined")
            for item, review in [(items[a], reviews[a]), (items[b], reviews[b])]:
                text = " ".join(f"{review['title']} {review['body']}".split())
                print(f"  {item['id']} {item['kind']} {keywords.get(item.get('group'))}: {text}")


if __name__ == "__main__":
    main()
