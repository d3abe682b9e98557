"""Reading users' files, and writing results whole or not at all."""
