"""Providers, sign-in and refresh."""
