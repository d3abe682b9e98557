"""What users keep: bundles and run folders, with their versions and migrations."""
