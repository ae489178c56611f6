"""A small local server for `quality_models.py`: two BERT models behind /v1/embeddings and /v1/rerank.

    pip install numpy safetensors 'tokenizers<1' huggingface_hub
    python evals/model_server.py --port 8080

It is a tool of the eval, and the product never imports it. llama.cpp serves the embedding model as well,
but gives this reranker's scores little meaning.
"""

from __future__ import annotations

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from typing import Any

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# By name, so that the project's type check needs none of them installed.
np: Any = import_module("numpy")


class Bert:
    """The forward pass of a BERT encoder, from a folder or a name on Hugging Face."""

    def __init__(self, name: str) -> None:
        files = ["config.json", "tokenizer.json", "model.safetensors"]
        hub = import_module("huggingface_hub")
        folder = name if os.path.isdir(name) else hub.snapshot_download(name, allow_patterns=files)
        config, tokenizer, weights = (os.path.join(folder, file) for file in files)
        with open(config, encoding="utf-8") as file:
            self.config = json.load(file)
        with open(tokenizer, encoding="utf-8") as file:
            unpadded = json.dumps({**json.load(file), "padding": None, "truncation": None})
        self.tokenizer = import_module("tokenizers").Tokenizer.from_str(unpadded)
        loaded = import_module("safetensors.numpy").load_file(weights)
        self.weights = {key.removeprefix("bert."): value for key, value in loaded.items()}

    def embedding(self, text: str) -> list[float]:
        return list(self._encode(text).mean(axis=0).tolist())

    def relevance(self, query: str, text: str) -> float:
        pooled = np.tanh(self._dense("pooler.dense", self._encode(query, text)[0]))
        return float(self._dense("classifier", pooled)[0])

    def _encode(self, *texts: str) -> Any:
        tokens = self.tokenizer.encode(*texts)
        count = min(len(tokens.ids), self.config["max_position_embeddings"])
        parts = {"word": tokens.ids[:count], "token_type": tokens.type_ids[:count], "position": slice(count)}
        summed = sum(self.weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in parts.items())
        state = self._norm("embeddings.LayerNorm", summed)
        for layer in (f"encoder.layer.{number}" for number in range(self.config["num_hidden_layers"])):
            attended = self._dense(f"{layer}.attention.output.dense", self._attend(layer, state))
            state = self._norm(f"{layer}.attention.output.LayerNorm", state + attended)
            wide = self._dense(f"{layer}.intermediate.dense", state)
            wide = 0.5 * wide * (1 + np.tanh(0.7978845608 * (wide + 0.044715 * wide * wide * wide)))  # GELU
            state = self._norm(
                f"{layer}.output.LayerNorm", state + self._dense(f"{layer}.output.dense", wide)
            )
        return state

    def _attend(self, layer: str, state: Any) -> Any:
        shape = (len(state), self.config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(f"{layer}.attention.self.{name}", state).reshape(shape).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        return (shares / shares.sum(axis=2, keepdims=True) @ value).swapaxes(0, 1).reshape(state.shape)

    def _dense(self, name: str, state: Any) -> Any:
        return state @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name: str, state: Any) -> Any:
        spread = np.sqrt(state.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        centred = (state - state.mean(axis=1, keepdims=True)) / spread
        return centred * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]


def serve(port: int, embedder: Bert, reranker: Bert) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            rows: list[dict[str, object]]
            if self.path == "/v1/embeddings":
                key, rows = "data", [{"embedding": embedder.embedding(text)} for text in asked["input"]]
            elif self.path == "/v1/rerank":
                scores = [reranker.relevance(asked["query"], text) for text in asked["documents"]]
                key, rows = "results", [{"relevance_score": score} for score in scores]
            else:
                self.send_error(404)
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({key: [{"index": at, **row} for at, row in enumerate(rows)]}).encode()
            )

        def log_message(self, format: str, *args: object) -> None:
            """Keep quiet."""

    server = HTTPServer(("127.0.0.1", port), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=0, help="default: any free one; the address is printed")
    parser.add_argument("--embedding", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--reranker", default="cross-encoder/ms-marco-MiniLM-L6-v2")
    args = parser.parse_args()
    serve(args.port, Bert(args.embedding), Bert(args.reranker))
