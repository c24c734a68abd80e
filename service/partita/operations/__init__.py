"""What the service does, as blocking functions free of HTTP: table to features to core to model."""
