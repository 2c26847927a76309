<?xml version="1.0"?>
<!-- Two uniform rods of 1 kg and 1 m that hang down at zero: `compound`, with a relative elbow. -->
<robot name="acrobot">
  <link name="base"/>
  <link name="upper">
    <inertial>
      <origin xyz="0 0 -0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="lower">
    <inertial>
      <origin xyz="0 0 -0.5"/>
      <mass value="1"/>
      <inertia ixx="0.08333333333333333" iyy="0.08333333333333333" izz="0" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="tip"/>
  <joint name="shoulder" type="continuous">
    <parent link="base"/>
    <child link="upper"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <joint name="elbow" type="continuous">
    <parent link="upper"/>
    <child link="lower"/>
    <origin xyz="0 0 -1"/>
    <axis xyz="0 -1 0"/>
  </joint>
  <joint name="end" type="fixed">
    <parent link="lower"/>
    <child link="tip"/>
    <origin xyz="0 0 -1"/>
  </joint>
</robot>
