"""Finds the layers of real networks on which Kiln loses most time. See docs/networks.md."""
