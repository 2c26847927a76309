"""Every option, declared once. Nothing here imports numpy, so that `--help` is quick."""
