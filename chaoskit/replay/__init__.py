"""A stored run's motion and maps, computed again to be watched. Nothing here draws."""
