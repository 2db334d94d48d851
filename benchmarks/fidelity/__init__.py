"""How closely the viewer shows real sites as they were seen live. docs/measurements.md has the method."""
