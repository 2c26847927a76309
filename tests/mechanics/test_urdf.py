"""URDF as it really comes."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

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
        (urdf(joint(more='<dynamics friction="-1"/>')), "negative friction"),
        (urdf(joint(more='<mimic joint="a" multipler="2"/>')), "multipler"),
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


def test_damping_comes_from_the_file_and_a_clashing_name_is_changed():
    read(urdf(joint("time", more='<dynamics damping="0.25"/>')))
    with pytest.warns(ChaoskitWarning, match="time is q_time"):
        ds = chaoskit.simulate(system="r.urdf", set={"q_time_dot": 1, "g": 0}, t_max=2)
    assert ds.q_time_dot[0].values == pytest.approx(np.exp(-0.1 * ds.time.values))


QUARTER_TURN = 'quat_xyzw="0.7071067811865476 0 0 0.7071067811865476"'
BAR = BOB.replace('"0 0 -1"', '"0.5 0 0" {}').replace('ixx="0.5"', 'iyy="0.2" izz="0.3"')
ABOUT_Z = '<axis xyz="0 0 1"/>'


def test_a_quaternion_turns_a_joint_and_an_inertia():
    robot = read(urdf(joint(more=f"<origin {QUARTER_TURN}/>{ABOUT_Z}"), bob=BAR.format("")))
    assert robot.bias([0.3], [0]) == pytest.approx(2 * 9.81 * 0.5 * np.cos(0.3))
    robot = read(urdf(joint(more=ABOUT_Z), bob=BAR.format(QUARTER_TURN)))
    assert robot.mass_matrix([0.3]).item() == pytest.approx(0.2 + 2 * 0.5**2)


def test_any_quaternion_is_normalised_and_is_scipys_rotation():
    robot = read(urdf(joint(more='<origin quat_xyzw="1 -2 3 4"/>')))
    expected = Rotation.from_quat([1, -2, 3, 4]).as_matrix()
    np.testing.assert_allclose(robot.rotation([0], "bob"), expected, atol=1e-14)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (urdf(joint(more=f'<origin rpy="0 0 0" {QUARTER_TURN}/>')), "both rpy and quat_xyzw"),
        (urdf(joint(more='<origin quat_xyzw="0 0 0 0"/>')), "quat_xyzw is zero"),
        (urdf(joint(more='<origin quat_wxyz="0 1 0 0"/>')), "Joint 'a' has the attribute quat_w"),
        (urdf(joint(more='<origin ryp="1 0 0"/>')), "ryp in its <origin>"),
        (urdf(joint(more='<orgin xyz="1 0 0"/>')), "<orgin> in its <joint>"),
        (urdf(joint(more='<axes xyz="0 1 0"/>')), "<axes>"),
        (urdf(joint(more="<axis>0 1 0</axis>")), "numbers as text in its <axis>"),
        (urdf(joint(more="<axis><xyz>0 1 0</xyz></axis>")), "<xyz> in its <axis>"),
        (urdf(joint(more='<dynamics dampening="1"/>')), "dampening"),
        (urdf(joint(more='<limit lower="-1" uper="1"/>')), "uper"),
        (urdf(joint()).replace("type=", 'axis="0 1 0" type='), "axis in its <joint>"),
        (urdf(joint(), bob=BOB.replace("ixx", "Ixx")), "Link 'bob' has the attribute Ixx"),
        (urdf(joint(), bob=BOB.replace("ixx", 'iyx="0.1" ixx')), "iyx"),
        (urdf(joint(), bob=BOB.replace("value", 'unit="g" value')), "unit in its <mass>"),
        (urdf(joint(), bob=BOB.replace("origin", "com")), "<com> in its <inertial>"),
        (urdf(joint(), bob=BOB.replace("inertial", "Inertial")), "<Inertial>"),
        (urdf(joint(), bob='<mass value="1"/>'), "<mass> in its <link>"),
        (urdf(joint(), bob=f"<visual>{BOB}</visual>"), "<inertial> within <visual>"),
        (urdf(joint(), '<loop_joint name="l"/>'), "<loop_joint> couples links"),
        (urdf(joint()).replace('"r"', '"r" version="2.0"'), "version 2.0"),
    ],
)
def test_what_would_change_the_dynamics_unread_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def in_gazebo(tags, reference="bob"):
    return urdf(joint(), f'<gazebo reference="{reference}">{tags}</gazebo>')


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (urdf(joint(more='<dynamics stiffness="2"/>')), "stiffness in the <dynamics> of joint 'a'"),
        (urdf(joint(more='<joint_properties damping="1"/>')), "<joint_properties> in joint 'a'"),
        (urdf(joint(more='<mimic joint="a"/>')), "<mimic> of joint 'a', whose leaders go round"),
        (urdf(joint(more='<mimic joint="z"/>')), "leader 'z' is no moving joint"),
        (in_gazebo("<springStiffness>2</springStiffness>"), "a spring on 'bob', which is no joint"),
        (in_gazebo("<turnGravityOff>true</turnGravityOff>"), "<turnGravityOff>"),
        (in_gazebo("<gravity>0</gravity>"), "<gravity> in <gazebo>"),
        (in_gazebo("<velocity_decay><linear>1</linear></velocity_decay>"), "<velocity_decay>"),
        (in_gazebo("<joint><parent>bob</parent></joint>"), "<joint> in <gazebo>"),
        (in_gazebo("<plugin><mimicJoint>a</mimicJoint></plugin>"), "<mimicJoint> for 'a'"),
        (urdf(joint(), '<mujoco><option gravity="0 0 0"/></mujoco>'), "gravity in MuJoCo's"),
        (urdf(joint(), '<transmission><drake:rotor_inertia value="1"/></transmission>'), "rotor"),
    ],
)
def test_what_is_not_simulated_refuses_the_dynamics_alone(text, name):
    robot = read(text)
    assert robot.position([0.3], "bob") == pytest.approx([0, 0, 0])
    for method in (robot.forward_dynamics, robot.inverse_dynamics):
        with pytest.raises(InputError, match=name):
            method([0], [0], [0])
    with pytest.raises(InputError, match=f"r.urdf.*{name}"):
        chaoskit.simulate(system="r.urdf")
    ideal = Robot.from_urdf("r.urdf", ideal_joints=True)
    assert ideal.forward_dynamics([0], [0], [1]) == pytest.approx(0.4)


def test_an_origin_in_a_link_is_named():
    with pytest.warns(ChaoskitWarning, match="<origin> directly in a <link>"):
        read(urdf(joint(), bob=BOB + '<origin xyz="1 0 0"/>'))


def test_what_changes_nothing_is_passed_over():
    more = '<axis xyz="1 0 0" rpy="0 0 0"/><dynamics friction="0.0"/><limit effort="1" power="2"/>'
    bob = BOB.replace("ixx", 'ixy="0.1" iyx="0.1" ixx')
    robot = read(urdf(joint(more=more + '<calibration rising="1"/>'), bob=bob))
    assert robot.mass_matrix([0]).item() == pytest.approx(2.5)
