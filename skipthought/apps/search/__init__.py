"""An index: documents to search, change and move, with their own copy of a model."""
