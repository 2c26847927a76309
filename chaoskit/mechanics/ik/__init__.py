"""Inverse kinematics: joint values that bring links to given points. All of it takes batches."""
