"""Rigid-body trees, after Featherstone's *Rigid Body Dynamics Algorithms* (2008)."""
