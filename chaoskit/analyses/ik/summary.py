"""The summaries of inverse kinematics."""

from collections.abc import Sequence

from chaoskit.summaries import Facts, Rows, cell_rows, converged_row

_MOST_POSES = 10


def solutions(summary: Facts, settings: Facts) -> Rows:
    """The summary of a map of starts: each solution, and the share that reaches it."""
    rows = cell_rows(summary, settings, {"not_reached": "not reached"})
    found = (_pose(summary, q) for q in summary["solutions"] or [])
    for name, count in summary["solution_cells"].items():
        if count or name != "other":
            share = count / summary["cells"]
            rows.append((name.replace("_", " "), f"{share:6.1%}  {next(found, '')}"))
    iterations = f"median {summary['median_iterations']}, at most {summary['iterations']}"
    return [*rows, ("iterations", iterations), converged_row(summary)]


def poses(summary: Facts, settings: Facts) -> Rows:
    """The summary of the poses that were found, for one target or for many."""
    if summary["targets"] > 1 or isinstance(settings["target"], str):
        listed = enumerate(summary.get("q", [])[:_MOST_POSES], 1)
        return [
            ("reached", f"{summary['reached']:,} of {summary['targets']:,} targets"),
            *((f"pose {i}", _pose(summary, q)) for i, q in listed),
            ("residual", f"{summary['residual']:.3g} m at most"),
            ("iterations", f"{summary['iterations']:,} at most"),
        ]
    iterations = f"{summary['iterations']} of {settings['method']}"
    if summary["newton_steps"]:
        iterations += f", of which Newton's method took {summary['newton_steps']}"
    return [
        ("pose", _pose(summary, summary["q"])),
        ("other elbow", _pose(summary, summary["solutions"][1]) if "solutions" in summary else ""),
        ("residual", f"{summary['residual']:.6g} m"),
        ("iterations", iterations),
        ("converged", "yes" if summary["converged"] else "no: this is the nearest pose found"),
    ]


def _pose(summary: Facts, values: Sequence[float]) -> str:
    return " ".join(f"{name}={x:.10g}" for name, x in zip(summary["joints"], values, strict=True))
