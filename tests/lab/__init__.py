"""Real Debian hosts with simulated cards, for the demo and the Molecule scenarios."""
