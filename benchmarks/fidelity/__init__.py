"""How closely the viewer shows real sites as they were seen live. docs/fidelity.md has the method."""
