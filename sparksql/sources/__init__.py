"""Formats and partition discovery."""
