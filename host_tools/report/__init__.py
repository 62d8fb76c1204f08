"""Self-contained HTML reports. Each kind has a module that turns a command's result into a `page.Page`."""
