"""Why a trajectory failed: the cause, with its time and its equation."""
