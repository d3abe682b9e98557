"""The controls: their names in results.json, and their titles in a table."""

TITLES = {
    "word_mean": "Mean of word vectors",
    "whitened_sif": "Whitened SIF",
    "tfidf": "TF-IDF",
    "untrained": "Untrained model",
    "bm25": "BM25",
    "word_channel": "Without the network",
    "teacher": "Teacher alone",
    "without_teacher": "Without the teacher",
}
