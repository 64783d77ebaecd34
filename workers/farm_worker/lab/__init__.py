"""A worker on a machine of its own: it hears from Celery, and speaks HTTP to the coordinator."""
