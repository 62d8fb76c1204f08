"""The serial link to a device, and what is done over it: verifying, finding, inspecting and configuring."""
