"""Maps of whatever a trajectory does: users' own formulas, and their own ways to stop."""
