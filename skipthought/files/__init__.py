"""Reading lines and bytes, and writing results whole or not at all."""
