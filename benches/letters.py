#!/usr/bin/env python3
"""Learns how words are spelled in code, so that a random value can be told from a name.

    benches/letters.py REPOSITORY... > src/util/secrets/letters.txt

A row stands for two letters and a column for the next one, in the order of SYMBOLS. A cell is the
cost of that next letter in half bits, as a digit of base 36.
"""

import math
import re
import subprocess
import sys
from collections import Counter
from itertools import product

# The space is the edge of a word.
SYMBOLS = " abcdefghijklmnopqrstuvwxyz"
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
HIGHEST_COST = 28
# How many sightings the shorter context is worth.
SMOOTHING = 20


def names(repository: str) -> list[str]:
    """Each counts once. One that is long or seen only once is likely to be encoded data."""
    command = ["git", "-C", repository, "grep", "-hI", "", "HEAD"]
    text = subprocess.run(command, capture_output=True, check=True).stdout
    seen = Counter(match[0] for match in re.finditer(rb"[A-Za-z0-9+/]+", text))
    return [name.decode() for name, count in seen.items() if count > 2 and len(name) <= 30]


def main() -> None:
    follows: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for repository in sys.argv[1:]:
        for name in names(repository):
            for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name):
                word = f"  {word.lower()} "
                for at, length in product(range(2, len(word)), range(3)):
                    follows[word[at - length : at + 1]] += 1
                    totals[word[at - length : at]] += 1

    def cost(context: str, letter: str) -> str:
        chance = 1 / len(SYMBOLS)
        for known in ["", context[1:], context]:
            chance = (follows[known + letter] + SMOOTHING * chance) / (totals[known] + SMOOTHING)
        return DIGITS[min(round(-2 * math.log2(chance)), HIGHEST_COST)]

    for first, second in product(SYMBOLS, repeat=2):
        print("".join(cost(first + second, letter) for letter in SYMBOLS))


if __name__ == "__main__":
    main()
