"""Helpers for a small blog."""
