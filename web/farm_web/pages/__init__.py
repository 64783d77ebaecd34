"""The dashboard: a module for each page, with its template of the same name."""
