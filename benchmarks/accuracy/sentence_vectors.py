"""Sentence embeddings from all-MiniLM-L6-v2: mean-pooled, over a text's first 128 tokens."""

import hashlib
import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 128


def cached_vectors(texts: list[str], cache: Path) -> np.ndarray:
    name = hashlib.sha256(json.dumps([MODEL, MAX_TOKENS, texts]).encode()).hexdigest()
    path = cache / f"{name}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, _embed(texts))
    return np.load(path)


def _embed(texts: list[str]) -> np.ndarray:
    recipe = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    recipe.padding = None
    recipe.truncation = Truncation(MAX_TOKENS)
    tokenizer = recipe.compile()
    options = SessionOptions()
    options.intra_op_num_threads = 1  # One short text at a time gains nothing from more.
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    def embed(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return session.run(None, inputs)[0][0].mean(axis=0)

    return np.array([embed(text) for text in texts])
