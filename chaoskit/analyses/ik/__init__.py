"""Inverse kinematics, and maps of where its methods converge."""
