"""The frozen records that cross every border. Nothing here has effects."""
