"""Stores a corpus's vectors in PostgreSQL, and searches them with pgvector.

    pip install 'psycopg[binary]' pgvector
    python examples/search_with_pgvector.py MODEL corpus.jsonl "a query" "host=/tmp dbname=postgres"

The table lasts only for this run. To start a server, as a user other than root:

micromamba create -y -p ./postgres -c conda-forge postgresql pgvector
postgres/bin/initdb -D postgres/data
postgres/bin/pg_ctl -D postgres/data -o "-k /tmp -c listen_addresses=''" -l postgres/log start

Its connection string is then "host=/tmp dbname=postgres".
"""

import json
import sys
from pathlib import Path

import psycopg
from pgvector.psycopg import register_vector

import skipthought


def main(model_path: str, corpus: str, query: str, server: str) -> None:
    model = skipthought.load(model_path)
    lines = Path(corpus).read_bytes().splitlines()
    texts = [json.loads(line)["text"] for line in lines if line.strip()]
    with psycopg.connect(server) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(db)
        db.execute(
            f"CREATE TEMPORARY TABLE documents (text text, vector vector({model.dimension}))"
        )
        rows = zip(texts, model.encode(texts))
        db.cursor().executemany("INSERT INTO documents VALUES (%s, %s)", rows)
        # The vectors have unit length, so the inner product is the cosine. <#> gives its negative.
        db.execute("CREATE INDEX ON documents USING hnsw (vector vector_ip_ops)")
        nearest = "SELECT vector <#> %s AS distance, text FROM documents ORDER BY distance LIMIT 3"
        for distance, text in db.execute(nearest, [model.encode(query)]):
            print(f"{-distance:.3f}  {text[:100]}")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
