"""Setting up and uninstalling, the schedulers, and `doctor`."""
