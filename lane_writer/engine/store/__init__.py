"""What a lane keeps, and where: its plan, branch, receipts, state and journal."""
