"""Where agents and checks run: workspaces, the sandbox and processes."""
