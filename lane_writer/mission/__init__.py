"""Reading and validating mission.yaml."""
