"""Writes the word vectors that `bugsleuth train-classifier --word-vectors` takes.

Each line has a word and what all-MiniLM-L6-v2 makes of that word alone. The words are the whole
ones of the model's vocabulary. Needs `pip install huggingface_hub numpy onnxruntime`.
"""

import json
import sys
from pathlib import Path

import numpy
import onnxruntime  # type: ignore[import-not-found, import-untyped, unused-ignore]
from huggingface_hub import hf_hub_download  # type: ignore[import-not-found, unused-ignore]

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 256


def main() -> None:
    tokenizer = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_text())
    ids = tokenizer["model"]["vocab"]
    words = [word for word in ids if word.isascii() and word.isalpha()]
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    for start in range(0, len(words), BATCH):
        batch = words[start : start + BATCH]
        tokens = numpy.array([[ids["[CLS]"], ids[word], ids["[SEP]"]] for word in batch])
        inputs = {
            "input_ids": tokens,
            "attention_mask": numpy.ones_like(tokens),
            "token_type_ids": numpy.zeros_like(tokens),
        }
        for word, vector in zip(batch, session.run(None, inputs)[0].sum(axis=1), strict=True):
            unit = vector / numpy.linalg.norm(vector)
            sys.stdout.write(" ".join([word, *(f"{value:.4f}" for value in unit)]) + "\n")


if __name__ == "__main__":
    main()
