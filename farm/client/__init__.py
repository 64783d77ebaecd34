"""How commands and workers reach a coordinator: HTTP, and the Celery broker."""
