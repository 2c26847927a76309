"""URDF as it really comes."""

from pathlib import Path

import numpy as np
import pytest

import chaoskit
from chaoskit import ChaoskitWarning, InputError, Robot

BOB = '<inertial><origin xyz="0 0 -1"/><mass value="2"/><inertia ixx="0.5"/></inertial>'


def joint(name="a", kind="revolute", parent="base", child="bob", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def urdf(*parts, bob=BOB):
    return (
        f'<robot name="r">{"".join(parts)}<link name="bob">{bob}</link><link name="base"/></robot>'
    )


def read(text, encoding="utf-8"):
    Path("r.urdf").write_text(text, encoding=encoding)
    return Robot.from_urdf("r.urdf")


@pytest.mark.parametrize(
    "text",
    [
        urdf(joint()),
        urdf(joint(more='<axis xyz="7 0 0"/>')),
        urdf(joint(), '<transmission name="t"><joint name="a"/></transmission>'),
        urdf(joint(), '<gazebo><sensor:camera name="undeclared prefix"/></gazebo>'),
        urdf(
            joint(),
            bob=BOB + '<visual><geometry><mesh filename="package://x"/></geometry></visual>',
        ),
        urdf(
            joint("weld", "fixed", "hub", more='<axis xyz="0 0 0"/>'),
            joint(child="hub"),
            '<link name="hub"/>',
        ),
        '\n<?xml version="1.0" encoding="latin-1"?>' + urdf(joint()),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_these_are_all_the_same_pendulum(text, encoding):
    robot = read(text, encoding)
    assert robot.joints == ["a"]
    assert robot.forward_dynamics([0.4], [3], [1]) == pytest.approx((1 - 19.62 * np.sin(0.4)) / 2.5)


ENTITIES = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (urdf(joint(kind="floating")), "Joint 'a' is floating"),
        (urdf(joint(kind="planar")), "Joint 'a' is planar"),
        (urdf(joint(kind="revolut")), "Did you mean 'revolute'"),
        (urdf(joint(), joint("b")), "closes a loop"),
        (urdf(joint(), joint("b", parent="bob", child="base")), "closed loop"),
        (urdf(joint(), '<link name="stray"/>'), "No joint connects"),
        (urdf(joint(child="bib")), "Unknown link 'bib'"),
        (urdf(joint(), joint()), "two joints named 'a'"),
        (urdf(joint(more='<axis xyz="0 0 0"/>')), "its axis is zero"),
        (urdf(joint(more='<origin xyz="1,2,3"/>')), "3 finite numbers"),
        (urdf(joint(more='<origin xyz="nan 0 0"/>')), "3 finite numbers"),
        (urdf(joint(more='<origin xyz="${l} 0 0"/>')), "xacro"),
        (urdf(joint(), '<xacro:include filename="x"/>'), "xacro"),
        (urdf(joint(), bob=BOB.replace('"2"', '"-2"')), "negative mass"),
        (urdf(joint(), bob=""), "joint 'a' moves is massless"),
        (urdf(joint(kind="fixed")), "no moving joint"),
        (f'<!DOCTYPE r [<!ENTITY e0 "x">{ENTITIES}]><robot name="&e9;"/>', "XML entities"),
        (urdf(joint())[:-3], "not valid XML"),
        ("<sdf/>", "no URDF"),
    ],
)
def test_a_fault_is_named(cli, text, cause):
    Path("r.urdf").write_text(text)
    reply = cli("simulate --system r.urdf")
    assert reply.code == 2
    assert cause in reply.err and "r.urdf" in reply.err


def test_a_massless_leaf_has_everything_but_forward_dynamics():
    robot = read(urdf(joint(), bob=""))
    assert robot.inverse_dynamics([1], [1], [1]) == 0
    assert robot.hybrid_dynamics([1], [1], [2], [0], ["a"]) == (2, 0)
    with pytest.raises(InputError, match="massless"):
        robot.forward_dynamics([1], [1], [1])


def test_a_mimic_joint_is_free_and_that_is_said():
    finger = joint("b", parent="bob", child="c", more='<mimic joint="a"/>') + '<link name="c"/>'
    with pytest.warns(ChaoskitWarning, match="mimic joint is taken as a free joint"):
        assert read(urdf(finger, joint())).joints == ["b", "a"]


def test_damping_comes_from_the_file_and_a_clashing_name_is_changed():
    read(urdf(joint("time", more='<dynamics damping="0.25"/>')))
    with pytest.warns(ChaoskitWarning, match="time is q_time"):
        ds = chaoskit.simulate(system="r.urdf", set={"q_time_dot": 1, "g": 0}, t_max=2)
    assert ds.q_time_dot[0].values == pytest.approx(np.exp(-0.1 * ds.time.values))
