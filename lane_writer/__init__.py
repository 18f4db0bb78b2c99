"""lane-writer: a mission goes in, a lane comes out."""

__version__ = "0.1.0"  # Plain X.Y.Z: Copier skips prerelease tags.
