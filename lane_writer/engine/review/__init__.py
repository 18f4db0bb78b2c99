"""Blind review, by one agent or a panel. A review can veto a pass, and never grant one."""
