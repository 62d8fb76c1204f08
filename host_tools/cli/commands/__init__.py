"""Every `click` command defined in a module here becomes a sub-command of `dgaforge`."""
