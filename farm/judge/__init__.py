"""From observations to verdicts, signatures and changes. Pure."""
