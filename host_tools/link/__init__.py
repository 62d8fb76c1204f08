"""The link to a device: its port, Modbus, and its registers by name."""
