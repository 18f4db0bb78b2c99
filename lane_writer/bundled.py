"""Folders that sit beside the package in a checkout, and inside it in a wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    inside = PACKAGE / "_bundled"
    return (inside if inside.is_dir() else PACKAGE.parent) / name
