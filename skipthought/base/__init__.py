"""What all the rest stands on: errors, the console, threads, devices, files and plug-ins."""
