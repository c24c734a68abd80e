"""Pictures of a model, and the page that holds them. Matplotlib is loaded by the modules that draw, not from here."""
