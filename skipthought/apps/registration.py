"""What the applications add to the framework's registries, as any plug-in would.

It is imported when a registry is first listed, so it must itself be quick to import.
"""
