"""The process and its machine: errors, the console, signals, threads, devices and the cluster."""
