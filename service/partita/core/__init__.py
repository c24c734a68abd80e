"""The algorithms: arrays in, named results out. Nothing here knows HTTP, schemas or storage."""
