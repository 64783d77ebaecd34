"""The sentences that tell a run's answer. Every format uses them."""
