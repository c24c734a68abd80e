"""The Open Inference Protocol (KServe v2) over REST, with its binary tensor extension."""
