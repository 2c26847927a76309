"""The explorer, driven by synthetic events."""

import shlex

import numpy as np
import pytest
from helpers import wait_until, warnings_allowed
from matplotlib import pyplot
from matplotlib.backend_bases import CloseEvent, KeyEvent, MouseEvent

import chaoskit
from chaoskit.explorer import Explorer


class Driver:
    def __init__(self, **options):
        self.ds = chaoskit.fliptime(grid=12, t_max=3, **options)
        self.app = Explorer(pyplot.figure(figsize=(12, 6.4), dpi=25), self.ds)
        self.chart, self.pendulum = self.app.chart, self.app.pendulum
        self.canvas = self.app.figure.canvas
        self.canvas.draw()

    def mouse(self, name, ax, place, **more):
        event = MouseEvent(f"{name}_event", self.canvas, *ax.transData.transform(place), **more)
        self.canvas.callbacks.process(event.name, event)

    def drag(self, ax, start, end):
        self.mouse("button_press", ax, start, button=1)
        self.mouse("motion_notify", ax, end)
        self.mouse("button_release", ax, end, button=1)

    def keys(self, *keys):
        for key in keys:
            self.canvas.callbacks.process(
                "key_press_event", KeyEvent("key_press_event", self.canvas, key)
            )

    def settle(self):
        self.app.tick(0)
        wait_until(lambda: self.app.tick(0) or self.chart.is_final)


@pytest.fixture
def user():
    driver = Driver()
    yield driver
    driver.canvas.callbacks.process("close_event", CloseEvent("close_event", driver.canvas))


def test_a_click_releases_that_cell_and_space_holds_it(user):
    cell = user.ds.isel(theta1=11, theta2=10)
    place = cell.theta1.item(), cell.theta2.item()
    user.drag(user.chart.ax, np.add(place, 0.1), np.add(place, 0.1))
    assert f"flips at {cell.flip_time.item():.4f} s" in user.pendulum.verdict.get_text()
    for _ in range(5):
        user.app.tick(0.2)
    truth = chaoskit.simulate(set=dict(zip(("theta1", "theta2"), place, strict=True)), t_max=1)
    assert user.pendulum.pose[:, 0] == pytest.approx(truth.joint_x[0, -1].values, abs=1e-6)
    assert np.ravel(user.chart.marker.get_data()) == pytest.approx(place)
    assert (
        "1.00 s" in user.pendulum.clock.get_text() and "frames/s" in user.pendulum.rate.get_text()
    )
    user.keys(" ")
    user.app.tick(0.2)
    assert user.pendulum.time == 0 and user.pendulum.preview.get_visible()


def test_bobs_and_arrows_set_the_start_and_the_marker_follows(user):
    ax, before = user.pendulum.ax, user.pendulum.preview.get_xydata()
    user.drag(ax, user.pendulum.pose[1], user.pendulum.pose[0] + [-0.6, 0])
    assert list(user.pendulum.place.values()) == pytest.approx([2.2, -np.pi / 2], abs=0.08)
    user.drag(ax, user.pendulum.pose[0], [1, -1])
    first, second = user.pendulum.place.values()
    assert (first, second) == pytest.approx([np.pi / 4, -np.pi / 2], abs=0.08)
    user.keys("right", "right", "down")
    user.app.tick(0)
    moved = first + np.radians(4), second - np.radians(2)
    assert np.ravel(user.chart.marker.get_data()) == pytest.approx(moved)
    path = user.pendulum.preview.get_xydata()
    assert path[0] == pytest.approx(user.pendulum.pose[1]) and not np.allclose(path, before)


def test_a_new_view_is_computed_and_its_command_makes_the_same(user, cli, capsys):
    user.mouse("scroll", user.chart.ax, (2, 2), step=3)
    zoomed = user.chart.window
    user.drag(user.chart.ax, (2, 2), (1.5, 2))
    assert user.chart.window.x == pytest.approx(np.add(zoomed.x, 0.5), abs=0.04)
    user.settle()
    user.keys("c")
    cli("", *shlex.split(capsys.readouterr().out)[1:], "--out", "view.zarr")
    shown = user.chart._shown.flip_time
    assert shown.shape == user.chart.shape
    assert np.array_equal(shown, chaoskit.open("view.zarr").flip_time)


def test_the_zoom_stops_at_the_limit_of_float64_and_says_so(user):
    for _ in range(35):
        user.mouse(
            "scroll",
            user.chart.ax,
            np.mean([user.chart.window.x, user.chart.window.y], axis=1),
            step=3,
        )
        user.chart.ax.set(xlim=np.add(user.chart.window.x, 2 - np.mean(user.chart.window.x)))
    user.settle()
    assert "limit of float64" in user.chart.note.get_text() and np.ptp(user.chart.window.x) < 1e-12
    user.chart.ax.set(xlim=(2, 2 + 4e-15))  # as the toolbar might
    user.settle()
    assert len(np.unique(user.chart._shown.theta1)) == user.chart.shape[1]
    user.keys("h")
    user.settle()
    assert "limit" not in user.chart.note.get_text()


def test_a_swept_parameter_reaches_the_pendulum():
    user = Driver(x="l2=0.5:3", y="theta1=1:3", set={"theta2": 1})
    user.drag(user.chart.ax, (2.9, 2), (2.9, 2))
    assert np.hypot(*np.diff(user.pendulum.pose, axis=0)[0]) == pytest.approx(user.ds.l2[-1])


def test_without_a_display_it_says_what_to_do(cli):
    reply = cli("explore")
    assert reply.code == 2 and "no display" in reply.err and "-o page.html" in reply.err


@warnings_allowed
def test_a_float32_map_stops_at_its_own_limit(capsys):
    user = Driver(precision="float32")
    user.chart.ax.set(xlim=(2, 2 + 1e-9))
    user.settle()
    user.keys("c")
    assert "limit of float32" in user.chart.note.get_text()
    assert "--precision float32" in capsys.readouterr().out


def test_a_start_that_is_refused_does_not_run():
    user = Driver(x="m2=0.5:3", y="theta1=1:3")
    user.pendulum.hold({"m2": -1.0, "theta1": 2.0})
    user.keys(" ")
    user.app.tick(0.1)
    assert "must be positive" in user.pendulum.verdict.get_text()
    assert np.isnan(user.pendulum.pose).all()
