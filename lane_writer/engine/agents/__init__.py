"""Agents: one small adapter for each CLI, and what they are told."""
