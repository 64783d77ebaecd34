"""The dashboard: a module for each page, or for a few pages that read the same records. See `routers`."""
