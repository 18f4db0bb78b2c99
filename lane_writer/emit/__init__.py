"""Writing a lane: compile the mission, render the template, and lay out the folder."""
