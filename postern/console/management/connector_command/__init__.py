"""The steps of `postern connector`."""
