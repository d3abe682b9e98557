"""Finding the texts that answer a query."""
