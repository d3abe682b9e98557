"""Raw text to sentences, tokens and ids."""
