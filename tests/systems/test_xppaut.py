"""XPPAUT's files. The expected values are analytic, or what XPPAUT 6.11 gives."""

import contextlib
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaoskit
from chaoskit import ChaoskitWarning, InputError, systems
from chaoskit.cells.planning import plan
from chaoskit.trace.evaluation import evaluate

BURSTER = """\
# Any case, spaces or commas, and a line that goes on.
param I=3.25 r=0.006, S=4
number rest=-1.6
!half=s/2
cubic(u)=3*u^2-u^3
drive=i-Z
dX/dt=y+Cubic(x)+ \\
 drive
y'=1-5*x**2-y
z'=r*(2*half*(x-rest)-z)
aux gap=x-z
init x=-1,y=-5
z(0)=3
@ total=100, dt=0.01, meth=rk4, xp=t, yp=x, bounds=1000, maxstor=20000
done
Anything may follow the end.
"""


def saved(text):
    """A file with that text, in which ;; stands for a line's end."""
    Path("model.ode").write_text(text.replace(" ;; ", "\n"), encoding="utf-8")
    return "model.ode"


def load(text):
    return systems.load(saved(text))


def at_the_start(system, graphs):
    values = evaluate(list(graphs.values()), {**system.defaults, "t": 0})
    return {name: float(values[graph]) for name, graph in graphs.items()}


def rates(text):
    system = load(text)
    return at_the_start(system, system.rhs)


def at_the_end(text, **options):
    ds = chaoskit.simulate(system=saved(text), **options).isel(member=0, time=-1)
    return {name: float(ds[name]) for name in ds.variables if ds[name].ndim == 0}


@pytest.mark.parametrize(
    ("formula", "value"),
    {
        "a^b^a": 64,
        "-a^2": -4,
        "-a<b": -1,
        "a*b<4": 2,
        "a^b<4": 0,
        "1+a<b": 2,
        "6/a<b": 6,
        "b>a>1": 0,
        "a==2*3": 3,
        "a!=b+3": 4,
        "1|z&z": 1,
        "a*b&4": 1,
        "z&1+1": 1,
        "z|1-1": 0,
        "not(z)*3": 3,
        "not(a)^0": 0,
        "a*(not(z))": 2,
        "z/z": 0,
        "0/0": 0,
        "1/z": 4.4843049e14,
        "a/1e-20": 2e20,
        "a/(exp(z)-1)": 2 * 4.4843049e14,
        "mod(-1,b)": 2,
        "mod(4,-b)": 1,
        "mod(-1,-b)": -4,
        "mod(-b,-b)": 0,
        "flr(-a/4)": -1,
        "heav(z)": 1,
        "heav(z-1e-20)": 0,
        "sign(z)": 0,
        "log(10)+ln(a)+log10(100)": math.log(20) + 2,
        "(-a)^b": -8,
        "max(1,-a)+atan2(1,a)": 1.4636476,
        "2*if(z)then(1)else(a)^2": 8,
        "if(-a)then(1)else(2)+5": 6,
        "sum(1,3)of(i')^2": 36,
        "sum(-1.9,1)of(i'+5)": 15,
        "sum(3,1)of(i')": 0,
        "sum(1,3)of(f(2))": 12,
        "shift(a,1.9)": 3,
        "sum(0,2)of(if(i'==0)then(7)else(shift(a,i'-1)))": 12,
        "1.E-2+.5e1": 5.01,
    }.items(),
)
def test_arithmetic_is_xppauts(formula, value):
    found = rates(f"par a=2,b=3,z=0 ;; f(t)=t*i' ;; x'={formula}")["x"]
    assert found == pytest.approx(value, rel=1e-7)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p a = 3 , b=4;  c ;; x ' = a+b+c", {"x": 7}),
        ("params\ta=3 # the gain ;; dx / dt = a % as said", {"x": 3}),
        ("p = 2 ;; d = 3 ;; i = 4 ;; x'=p*d*i", {"x": 24}),
        ("x'=a*-b+a^-1 ;; num a=2,b=3", {"x": -5.5}),
        ("x'=a ;; a=f(2) ;; f(u)=g(u)+1 ;; g(v)=v*b ;; b=3", {"x": 7}),
        ("x'=x ;; x(0)=3 ;; init x=4", {"x": 4}),
        ("x'=x ;; i x=4 ;; x(0) = -3; ;; Done.", {"x": -3}),
        ("x'=a ;; par a=1 ;; set two {a=2, \\ ;; x=1} ;; b x-x' ;; only x", {"x": 1}),
        ("\" {a=2} a note ;; % a note ;; ---- ;; x'=1 ;; D ;; y'=1", {"x": 1}),
        ("x[1..2]'=[j*3]+[J+10]+.[j]", {"x1": 14.1, "x2": 18.2}),
        ("dx[2..1]/dt=[j-3]^2", {"x2": -1, "x1": -4}),
        (
            "x[1..2]'=x[j] ;; x[1..2](0)=sin([j]) ;; init x1=7",
            {"x1": math.sin(1), "x2": math.sin(2)},
        ),
        ("%[1..2] ;; x[j]'=a[j] ;; par a[j]=[j+1] ;; % ;; y'=a[2]", {"x1": 2, "x2": 3, "y": 3}),
        ("x'=shift(x,2) ;; q=5 ;; y'=shift(x,1) ;; y(0)=3", {"x": 5, "y": 3}),
        ("x'=shift(a,2) ;; par a=1 ;; !d=9 ;; number c=7 ;; par b=5", {"x": 5}),
        ("par lambda=1,in=2,or=3,e=4,floor=5 ;; x'=lambda+in+or+e+flr(floor/2)", {"x": 12}),
        ("par where=2,int=3,noise=4 ;; x'=if(where>1)then(int)else(noise)", {"x": 3}),
        (
            "time'=energy ;; energy'=time_ ;; par time_=2 ;; energy(0)=5",
            {"time__": 5, "energy_": 2},
        ),
    ],
)
def test_statements_as_people_write_them(text, expected):
    found = rates(text)
    assert list(found) == list(expected)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("newline", "encoding", "case"),
    [("\r\n", "utf-8-sig", str.upper), ("\r", "cp1252", str.title), ("\n", "utf-16", str.lower)],
)
def test_any_case_line_end_or_encoding_gives_the_same_system(newline, encoding, case):
    plain = load(BURSTER).definition
    Path("model.ode").write_text("# µA\n" + case(BURSTER), encoding, newline=newline)
    assert systems.load("model.ode").definition == plain


def test_a_backslash_in_a_comment_hides_the_next_line_as_in_xppaut():
    with pytest.warns(ChaoskitWarning, match="Line 3 is skipped"):
        assert rates("x'=x ;; # the start \\alpha ;; init x=1") == {"x": 0}


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("wiener w", "support noise"),
        ("y'=normal(0,1)", "support noise"),
        ("aux y=ran(1)", "support noise"),
        ("y'=delay(x,2)", "support delay"),
        ("table w % 11 -5 5 t", "support tables"),
        ("u(t)=int{exp(-t)#u}", "support Volterra"),
        ("y'=int[.5]{1#y}", "support Volterra"),
        ("volt u=1", "support Volterra"),
        ("markov z 2", "support Markov"),
        ("0= x+y", "support algebraic"),
        ("solv y=1", "support algebraic"),
        ("special k=conv(even,5,1,w,x)", "support special"),
        ("export {x} {y}", "support compiled"),
        ("@ dll_lib=a.so", "support compiled"),
        ("#include more.ode", "support other files"),
        ("options more.opt", "support other files"),
        ("y'=besselj(0,x)", "support Bessel"),
        ("@ dt=-.1", "support a negative dt"),
        ("@ fold=x", "support fold"),
        ("@ fold=x,tor_per=1", "support fold"),
        ("global 0 t {x=1}", "support global 0"),
        ("global 1 x-1 {x=0} ;; @ meth=discrete", "in a discrete map"),
        ("b=c ;; c=x ;; @ meth=d", "c is used above its definition"),
        ("b=b+1", "their own last value"),
        ("!b=x", "derived parameter that depends on x"),
        ("y'=shift(x,t)", "a shift that depends on t"),
        ("y'=sum(1,2)of(sum(1,2)of(i'))", "a sum inside a sum"),
        ("y'=shift(x,5)", "lies outside"),
        ("par b=1/3", "a plain number is needed"),
        ("par b=1,5", "'5' is no name"),
        ("par b=1e999", "too large"),
        ("x(0)=2*pi", "a plain number is needed"),
        ("@ total=2*pi", "a plain number is needed"),
        ("par X=2", "used for two things"),
        ("par t=2", "already has a meaning"),
        ("init y=2", "Unknown state 'y'"),
        ("y'=x&not(x)", "misreads not"),
        ("y[1..2]'=[2*j]", "is no index"),
        ("%[1..2]", "needs a line with %"),
        ("global 1 x>1 {x=0}", "must pass through zero"),
        ("global 1 x-1 {q=0}", "Unknown state or parameter"),
        ("y'=b ;; aux b=x", "b is an aux"),
        ("y'=2x", "an operator is needed"),
        ("y'=(x", "is missing"),
        ("y'=max(1,2,3)", "takes 2, not 3"),
        ("y'=ln(0)", "no finite number"),
        ("+ x", "no statement"),
        ("Morris and Lecar", "no statement"),
        ("y'=__import__('os')", "is needed"),
        ("f(u)=f(u+1) ;; y'=f(x)", "nested more than 64"),
        ("y'=" + "(" * 1000 + "x" + ")" * 1000, "nested more than 64"),
        ("y[1..999999999]'=0", "1,000,000 characters"),
        ("y'=sum(1,1e15)of(x)", "1,000,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause_and_the_line(line, problem):
    with pytest.raises(InputError, match=r"^model.ode: In line 3 \(") as refusal:
        load(f"# a model ;; x'=-x ;; {line}")
    assert problem in str(refusal.value)


def test_the_limits_are_those_of_system_files():
    with pytest.raises(InputError, match="513 states"):
        load("x[0..512]'=1")
    with pytest.raises(InputError, match="33 events"):
        load("x'=1 ;; global 1 x-[1..33] {x=0}")
    with pytest.raises(InputError, match="too large"):
        load("x'=1 ;; " + "#" * 1_000_000)
    with pytest.raises(InputError, match="no equation"):
        load("par a=1")


@given(st.lists(st.sampled_from([*"x'=(){}[]j.,;-+^<&1 \n\\%@#!", "sum", "of", "if", "global "])))
def test_any_text_is_a_system_or_an_input_error(pieces):
    for beginning in ("x'=", "x'=1\n"):
        with contextlib.suppress(InputError):
            assert "x" in load(beginning + "".join(pieces)).states


def test_a_parameter_that_shapes_the_model_becomes_a_number():
    system = load("par n=2,k=1,w=3 ;; x[0..2]'=k*sum(0,n)of(shift(x0,i')) ;; x[0..2](0)=w*[j]")
    assert system.parameters == ("k",)
    assert at_the_start(system, system.rhs) == {"x0": 9, "x1": 9, "x2": 9}


def test_each_aux_has_a_name_of_its_own():
    system = load(
        "par g=2 ;; i=g*x ;; x'=i ;; x(0)=3 ;; aux P.E.=x^2 ;; aux x=x ;; aux g=g ;; aux I=-i ;; "
        "aux X=1 ;; aux time=t ;; aux energy=5"
    )
    expected = {"p_e": 9, "g": 2, "i": -6, "x_": 1, "time_": 0, "energy": 5}
    assert at_the_start(system, system.conventions.outputs) == expected
    assert at_the_start(system, system.rhs) == {"x": 6}


def test_a_folded_state_is_an_angle():
    assert load("x'=2+sin(x) ;; y'=-y ;; @ fold=X,tor_per=6.28318531").angles == ("x",)


@pytest.mark.parametrize(("total", "spacing"), [(20, 0.01), (60_000, 0.1), (0.05, 0.0001)])
def test_samples_suit_the_files_horizon(total, spacing):
    settings = plan("simulate", system=saved(f"x'=-x ;; @ total={total}")).run.settings
    assert (settings["t_max"], settings["sample_dt"]) == (total, spacing)


@pytest.mark.parametrize("extras", [None, {}, {"total": 1, "t0": 0, "aux": {"a": "b"}}])
def test_a_damaged_definition_is_refused(extras):
    with pytest.raises(InputError, match="Its entry xppaut is not"):
        systems.load({**load("x'=1").definition, "xppaut": extras})


@pytest.mark.slow
def test_a_store_holds_the_whole_model(cli):
    store = cli(f"simulate --system {saved(BURSTER)} --set I=3.25 --json").json["store"]
    Path("model.ode").unlink()
    end = chaoskit.open(store).isel(member=0, time=-1)
    found = [float(end[name]) for name in ("time", "x", "y", "z", "gap")]
    assert found == pytest.approx([100, -1.143757, -5.478697, 3.197124, -4.340880], abs=1e-6)

    ds = chaoskit.sweep(system=store, x="S=4,5", observe=["GAP", "sum: Drive + Z + T"], workers=1)
    assert float(ds["final_gap"].sel(s=4)) == pytest.approx(-4.340880, abs=1e-6)
    np.testing.assert_allclose(ds["sum"], 103.25)


@pytest.mark.slow
def test_integrate_and_fire():
    end = at_the_end(
        "par drive=1.5,jump=0.2 ;; v'=drive-v-w ;; w'=-w/5 ;; global 1 v-1 {v=0;w=w+jump} ;; "
        "@ total=10"
    )
    assert (end["v"], end["w"]) == pytest.approx((0.84734, 0.38134), abs=1e-5)


@pytest.mark.slow
def test_events_assign_in_xppauts_order():
    end = at_the_end(
        "x'=1 ;; new'=0 ;; old'=0 ;; late'=0 ;; starts'=0 ;; y'=b ;; q=x ;; par a=0 ;; !b=2*a ;; "
        "global 1 x-1 {x=5;a=1;new=x;old=q+a} ;; global -1 {1-x} {late=new+1;out_put=1} ;; "
        "global 1 t {starts=1} ;; @ total=2"
    )
    expected = {"x": 6, "new": 5, "old": 1, "late": 6, "starts": 0, "a": 1, "y": 2}
    assert {name: end[name] for name in expected} == pytest.approx(expected)


@pytest.mark.slow
def test_a_motion_that_is_halted_on_a_surface_goes_through_until_it_is_stopped():
    model = saved("x'=v ;; v'=2 ;; global 1 x-1 {v=0} ;; global 1 x-5 {arret=1}")
    assert chaoskit.simulate(system=model).attrs["end_time"] == pytest.approx(3)


@pytest.mark.slow
def test_the_time_starts_at_t0_unless_it_is_set():
    model = "x'=t ;; aux now=t ;; @ t0=3,total=2"
    end = at_the_end(model)
    assert (end["x"], end["now"]) == pytest.approx((8, 5))
    end = at_the_end(model, set={"T": 0})
    assert (end["x"], end["now"]) == pytest.approx((2, 2))


@pytest.mark.slow
@pytest.mark.parametrize("equation", ["x(t+1)=x+t", "x'=x+t ;; @ method=Discrete,dt=.5"])
def test_a_discrete_map(equation):
    end = at_the_end(f"{equation} ;; aux sum=2*x+t ;; @ t0=10,total=3.5")
    assert (end["time"], end["x"], end["sum"]) == (3, 33, 79)


@pytest.mark.slow
def test_a_state_may_grow_out_of_zero_from_a_rate_of_0_over_0(tmp_path):
    (tmp_path / "sinc.ode").write_text("x'=sin(t)/t\n@ total=2\n")
    assert chaoskit.simulate(system="sinc.ode").x[0, -1].item() == pytest.approx(1.605412976802695)
