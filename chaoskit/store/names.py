"""The names that a robot's joints and a table's columns give way to.

Those cannot be chosen to suit chaoskit, so they are renamed rather than refused. The new names are
in stores and in users' scripts, so these lists are part of format 1: never change them. A name that
collides with any other array is found from the result's own schema, by `combined`.
"""

_BOTH = {
    *("time", "status", "member", "energy", "crossing", "crossing_time", "direction", "offset"),
    *("twin", "quantile", "separation", "phase_distance", "split_time", "exponent", "sali"),
    *("verdict", "flip_time", "flip_arm", "trusted", "max_energy_error", "steps", "strike"),
    *("strike_time", "joint", "joint_x", "joint_y", "joint_z", "path_length"),
}
RENAMED_JOINTS = _BOTH | {"t", "g", "any", "solution", "iterations", "newton_steps", "residual"}
RENAMED_COLUMNS = _BOTH | {"zarr.json"}
