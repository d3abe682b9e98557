"""The process and its machine: errors, the console, signals, threads and devices."""
