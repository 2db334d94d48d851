"""`/api/v1/`: the library as JSON. `routes` lists what is offered, and the rest follows from its signatures."""
