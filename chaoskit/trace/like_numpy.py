"""numpy's names for graphs, so that a formula can be written once for both."""

from chaoskit.trace.expr import Expr, Scalar, apply, atan2, maximum, minimum, sqrt, where

__all__ = ["arcsin", "arctan2", "clip", "hypot", "maximum", "sqrt", "where"]

arctan2 = atan2


def arcsin(x: Expr) -> Expr:
    return atan2(x, sqrt((1 - x) * (1 + x)))


def clip(x: Scalar, least: Scalar, most: Scalar) -> Expr:
    return minimum(maximum(x, least), most)


def hypot(x: Scalar, y: Scalar) -> Expr:
    return apply("hypot", x, y)
