"""Settings: what they are (schema), and how users write them (parsing)."""
