"""The engine that works a lane. It uses the standard library only.

Start reading at driver.py (a run), then tick.py (one task) and judge.py (what may land).
"""
