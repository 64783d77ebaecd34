"""Alembic migrations, which the store applies when it opens a database."""
