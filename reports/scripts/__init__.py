"""Standalone scripts."""
