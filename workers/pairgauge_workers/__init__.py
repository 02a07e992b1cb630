"""What runs: the command line, the embedded runner, Celery and the web server."""
