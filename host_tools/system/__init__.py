"""What the tool asks of the operating system: files that are written safely, and other programs."""
