"""Which builds exist, on package indexes and in folders of wheels."""
