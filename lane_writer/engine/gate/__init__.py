"""What may land. judge.py asks the rest, and no agent has a say here."""
