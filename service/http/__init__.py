"""Serving the Flask app from an event loop, so that no thread ever waits for a peer or for a job."""
