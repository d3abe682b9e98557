"""The applications. They stand on the framework, which works without them."""
