"""Loads a run's encoder into PyTorch's own layers, and compares their thought vectors with ours."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file

END = 2


def recurrent(shape: dict, weights: dict, scope: str, inputs: torch.Tensor) -> torch.Tensor:
    size = shape["hidden_size"] // 2
    state = {}
    for direction, name in [("forward", "l0"), ("backward", "l0_reverse")]:
        own = {
            key.rpartition("/")[2]: value
            for key, value in weights.items()
            if key.startswith(f"{scope}/{direction}")
        }
        state[f"weight_ih_{name}"] = own["input"].T
        state[f"weight_hh_{name}"] = own["recurrent"].T
        state[f"bias_ih_{name}"] = own["input_bias"]
        state[f"bias_hh_{name}"] = bias = torch.zeros_like(own["input_bias"])
        bias[-size:] = own.get("recurrent_bias", 0)
    kind = {"gru": torch.nn.GRU, "lstm": torch.nn.LSTM}[shape["encoder"]]
    layer = kind(inputs.shape[1], size, bidirectional=True)
    layer.load_state_dict(state)
    return layer(inputs)[0]


def convolved(shape: dict, weights: dict, scope: str, inputs: torch.Tensor) -> torch.Tensor:
    outputs = []
    for width in (3, 4, 5):
        kernel, bias = (weights[f"{scope}/width{width}/{name}"] for name in ("kernel", "bias"))
        padded = torch.nn.functional.pad(inputs.T, (width - 1, 0))
        outputs.append(torch.nn.functional.conv1d(padded, kernel.permute(2, 1, 0), bias))
    return torch.cat(outputs).T.tanh()


@torch.inference_mode()
def main(run: Path) -> None:
    shape = json.loads((run / "model" / "model.json").read_text())["architecture"]
    weights = load_file(run / "model" / "weights.safetensors")
    differences = []
    layer = convolved if shape["encoder"] == "cnn" else recurrent
    for ids, ours in json.loads((run / "thoughts.json").read_text()):
        states = weights["embedding"][[*ids, END]]
        for depth in range(shape["layers"]):
            states = layer(
                shape, weights, f"encoder/layer{depth + 1}" if depth else "encoder", states
            )
        pools = {"mean": states.mean(0), "max": states.amax(0)}
        theirs = torch.cat([pools[name] for name in shape["pooling"]])
        differences.append(float((theirs - torch.tensor(ours)).abs().max()))
    print(json.dumps({"difference": max(differences)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
