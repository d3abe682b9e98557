"""Encodes ids by PyTorch's GRU, and prints the rate and the first thought vectors."""

from __future__ import annotations

import json
import pickle
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

BATCHES = {"cpu": 256, "cuda": 8192}


@torch.inference_mode()
def main(job: dict, device: str) -> None:
    torch.backends.cudnn.allow_tf32 = False  # float32, like CuPy
    table = torch.tensor(np.load(job["table"]), device=device)
    state = job["state"]
    size = len(state["weight_hh_l0"][0])
    gru = torch.nn.GRU(table.shape[1], size, bidirectional="weight_hh_l0_reverse" in state)
    gru.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
    gru.to(device)

    def encode(sentences: list[list[int]]) -> np.ndarray:
        lengths = torch.tensor(list(map(len, sentences)))
        ids = np.zeros((len(sentences), int(lengths.max())), np.int64)
        for row, sentence in zip(ids, sentences):
            row[: len(sentence)] = sentence
        packed = pack_padded_sequence(torch.from_numpy(ids).to(device), lengths, True, False)
        states, last = gru(packed._replace(data=table[packed.data]))
        pools = {
            "last": lambda: torch.cat(list(last), dim=1),
            "mean": lambda: pad_packed_sequence(states)[0].sum(0) / lengths.to(device)[:, None],
            "max": lambda: pad_packed_sequence(states, padding_value=-1)[0].amax(0),
        }
        return torch.cat([pools[name]() for name in job["pooling"]], dim=1).cpu().numpy()

    ids = job["ids"]
    thoughts = encode(ids[: job["checked"]])
    start = time.perf_counter()
    ids = sorted(ids, key=len)
    for first in range(0, len(ids), BATCHES[device]):
        encode(ids[first : first + BATCHES[device]])
    rate = len(ids) / (time.perf_counter() - start)
    print(json.dumps({"rate": rate, "thoughts": thoughts.tolist()}))


if __name__ == "__main__":
    main(pickle.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2])
