"""Requests and answers as pydantic models, shared by the server and the client."""
