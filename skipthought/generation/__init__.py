"""From text to the decoders, and from what they find back to text."""
