"""Kiln's generator: read the catalog, check it, expand it into instances, emit them."""
