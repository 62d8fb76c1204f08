"""What a technician does with a device: find, inspect and configure it, and read its log."""
