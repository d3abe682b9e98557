"""Input at and past each stated limit, under a cap on memory and time.

Linux only. It exits with 1 if any case ends otherwise than it should.
"""

from __future__ import annotations

import argparse
import gzip
import json
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import print_table

CAP_BYTES = 1_500_000_000
CAP_SECONDS = 60
LINE = 20_000_000
PREPARE = "prepare --run-dir run --set embedding.init=random"
TEXT = "The tide came in. It was late. We went home. " * 30
# Each must be refused, with these words.
PAST = [
    ("A line of 5 GB, gzipped", "encode model endless.gz", "longer than the limit"),
    ("The same as a corpus", f"{PREPARE} --set data.corpus=endless.gz", "longer than the limit"),
    ("A config of 50 MB", f"{PREPARE} --config long.yaml", "is it a config"),
    ("A config of nested aliases", f"{PREPARE} --config aliases.yaml", "takes one value"),
    ("A task of 20 M lines", "evaluate model --tasks tasks --output out", "over the limit"),
    (
        "Word vectors that promise a terabyte",
        f"{PREPARE} --set data.corpus=text.txt --set embedding.init=vectors.bin",
        "header promises",
    ),
    ("A model.json of 5 GB", "info huge", "over the limit"),
    ("A bundle that claims a huge model", "info edited", "should be float32"),
    ("A beam of a billion", "generate model text.txt --method beam --beam-size 1000000000", "1000"),
    ("A billion neighbours", "neighbors model text.txt --query a --top 1000000000", "100,000"),
    (
        "A GRU of a million",
        f"{PREPARE} --set data.corpus=text.txt --set model.hidden_size=1000000",
        "8192",
    ),
]
# Each must succeed.
AT = [
    *(
        (f"A line of 20 M characters: {kind}", f"encode model {kind}.txt --output out.npy")
        for kind in ("words", "letters", "initials", "Chinese")
    ),
    ("4,000 lines of 100,000 characters", "neighbors model wide.gz --query a"),
    *(
        (
            f"A sentence of 20 M characters in a corpus: {kind}",
            f"{PREPARE} --set data.format=sentences --set data.dev=dev.txt "
            f"--set 'data.corpus=[pair.txt, {kind}.txt]'",
        )
        for kind in ("words", "letters", "initials", "Chinese")
    ),
    ("A beam of 1,000", "generate model text.txt --method beam --n-best 1000"),
    ("10,000 samples", "generate model text.txt --method sample --samples 10000 --max-length 9"),
    ("10,000 expansions", "generate model text.txt --method best-first --max-expansions 10000"),
]


def write_inputs(work: Path, model: Path) -> None:
    (work / "model").symlink_to(model.resolve())
    (work / "tasks").mkdir()
    aliases = ["&a0 [x, x]"] + [f"&a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(30)]
    units = {"words": "the cat ", "letters": "a", "initials": "a.", "Chinese": "你好"}
    for name, unit, count in [
        ("text.txt", TEXT, 1),
        ("pair.txt", "It was late.\nWe went home.\n", 1),
        ("dev.txt", "It was cold.\nWe went in.\n", 1),
        ("long.yaml", "# a note\n", 5_600_000),
        ("aliases.yaml", f"data:\n  corpus: [{', '.join(aliases)}]", 1),
        ("tasks/long.csv", "a cat,pet\n", 20_000_000),
        ("vectors.bin", "1000000000 300\na " + "\1" * 1200, 1),
        *((f"{kind}.txt", unit, LINE // len(unit)) for kind, unit in units.items()),
    ]:
        (work / name).write_text(unit * count, "utf-8")
    (work / "endless.gz").write_bytes(gzip.compress(b"a" * 10_000_000) * 500)
    (work / "wide.gz").write_bytes(gzip.compress(b"lighthouse" * 9_999 + b"\n") * 4000)
    for name in ("huge", "edited"):
        shutil.copytree(model, work / name)
    with open(work / "huge" / "model.json", "ab") as stream:
        stream.truncate(5_000_000_000)
    manifest = json.loads((model / "model.json").read_text("utf-8"))
    manifest["architecture"]["hidden_size"] = 10**9
    (work / "edited" / "model.json").write_text(json.dumps(manifest))


def run_capped(command: str, work: Path) -> tuple[int | None, str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))

    shutil.rmtree(work / "run", ignore_errors=True)
    try:
        result = subprocess.run(
            [sys.executable, "-m", "skipthought", *shlex.split(command)],
            cwd=work,
            capture_output=True,
            encoding="utf-8",
            preexec_fn=cap,
            timeout=CAP_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None, "out of time"
    return result.returncode, result.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a small bundle with decoders: runs/demo/model")
    options = parser.parse_args()
    rows = []
    failed = False
    with tempfile.TemporaryDirectory() as work:
        write_inputs(Path(work), options.model)
        for name, command, *words in PAST + AT:
            start = time.perf_counter()
            status, printed = run_capped(command, Path(work))
            is_right = status == 2 and words[0] in printed if words else status == 0
            outcome = (
                ("Refused" if words else "Done") if is_right else f"FAILED: {printed[-200:]!r}"
            )
            rows.append([name, outcome, f"{time.perf_counter() - start:.1f}"])
            failed |= not is_right
    print_table(["Input", "Outcome", "Seconds"], rows)
    sys.exit(failed)


if __name__ == "__main__":
    main()
