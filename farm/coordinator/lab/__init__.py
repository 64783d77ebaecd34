"""The coordinator's side of a lab: workers on other machines, their leases and their health."""
