"""Whatever a user gives, as one kind of record. Every command reads through `reading.read`."""
