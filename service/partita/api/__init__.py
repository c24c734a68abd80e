"""The HTTP layer: the app, request reading, errors, and one router for each resource."""
