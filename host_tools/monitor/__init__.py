"""The monitor from the host's side: replaying histories, the live verdict and the device's log."""
