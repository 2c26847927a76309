// The double pendulum's flip times, by Boost's odeint on SIMD vectors. odeint_peer.py runs this.
//
// Each lane holds a pendulum with a step size of its own, and takes the next one when it is done.
// odeint's controlled steppers have one step size for the whole state, so odeint takes the steps
// and estimates their errors, and the control is here. Of odeint's pairs, Fehlberg's 7(8) is about
// twice as fast as Cash-Karp and dopri5, for as many right flips.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <boost/numeric/odeint/algebra/array_algebra.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>

namespace {

namespace odeint = boost::numeric::odeint;

#if defined(__AVX512F__)
constexpr int LANES = 8;
#elif defined(__AVX__)
constexpr int LANES = 4;
#else
constexpr int LANES = 2;
#endif

// Two registers hide each other's latency. With AVX-512, one, three and four were slower.
constexpr int REGISTERS = 2;

constexpr double G = 9.81, PI = 3.141592653589793;
constexpr double FIRST_STEP = 0.05, SAFETY = 0.8, LEAST_FACTOR = 0.2, MOST_FACTOR = 5;

using Vector = double __attribute__((vector_size(8 * LANES)));
using Mask = std::int64_t __attribute__((vector_size(8 * LANES)));

enum Variable { THETA1, THETA2, OMEGA1, OMEGA2, VARIABLES };
using State = std::array<Vector, VARIABLES * REGISTERS>;
using PerLane = std::array<Vector, REGISTERS>;
using Stepper = odeint::runge_kutta_fehlberg78<State, double, State, double, odeint::array_algebra>;

// Where a State has one variable of one register's pendulums.
constexpr int at(int variable, int reg) { return VARIABLES * reg + variable; }

Vector larger(Vector a, Vector b) { return a > b ? a : b; }
Vector smaller(Vector a, Vector b) { return a < b ? a : b; }
Vector magnitude(Vector x) { return Vector(Mask(x) & INT64_MAX); }

Vector square_root(Vector x) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = std::sqrt(x[lane]);
    return x;
}

bool any(Mask mask) {
    std::int64_t found = 0;
    for (int lane = 0; lane < LANES; lane++) found |= mask[lane];
    return found;
}

struct SineCosine {
    Vector sine, cosine;
};

// Good to 1e-12, which is enough here. Inlined, it is faster than a call to libmvec or SLEEF.
SineCosine sine_cosine(Vector angle) {
    constexpr double ROUNDER = 0x1.8p52;  // adding it leaves a whole number in the lowest bits
    Vector shifted = angle * (2 / PI) + ROUNDER;
    Vector x = angle - (shifted - ROUNDER) * (PI / 2);
    Vector square = x * x;

    Vector sine = square * (1 / 6227020800.0) - 1 / 39916800.0;
    for (double term : {1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0})
        sine = sine * square + term;
    sine = x + x * square * sine;
    Vector cosine = square * (1 / 479001600.0) - 1 / 3628800.0;
    for (double term : {1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1.0})
        cosine = cosine * square + term;

    Mask quadrant = Mask(shifted);
    Mask is_odd = (quadrant & 1) != 0;
    Mask sine_sign = (quadrant << 62) & INT64_MIN;
    Mask cosine_sign = ((quadrant + 1) << 62) & INT64_MIN;
    return {
        Vector(Mask(is_odd ? cosine : sine) ^ sine_sign),
        Vector(Mask(is_odd ? sine : cosine) ^ cosine_sign),
    };
}

// The equations of motion, for unit masses and lengths.
State slope_at(const State& state) {
    State slope;
#pragma GCC unroll 8
    for (int reg = 0; reg < REGISTERS; reg++) {
        auto [sine1, cosine1] = sine_cosine(state[at(THETA1, reg)]);
        auto [sine2, cosine2] = sine_cosine(state[at(THETA2, reg)]);
        Vector omega1 = state[at(OMEGA1, reg)];
        Vector omega2 = state[at(OMEGA2, reg)];
        Vector sine = sine1 * cosine2 - cosine1 * sine2;
        Vector cosine = cosine1 * cosine2 + sine1 * sine2;
        Vector torque1 = -2 * G * sine1 - sine * (omega2 * omega2);
        Vector torque2 = sine * (omega1 * omega1) - G * sine2;
        Vector inverse_determinant = 1 / (2 - cosine * cosine);
        slope[at(THETA1, reg)] = omega1;
        slope[at(THETA2, reg)] = omega2;
        slope[at(OMEGA1, reg)] = (torque1 - cosine * torque2) * inverse_determinant;
        slope[at(OMEGA2, reg)] = (2 * torque2 - cosine * torque1) * inverse_determinant;
    }
    return slope;
}

// A slope for a clock that counts each lane's step as 1, which is what odeint is given.
State per_step(State slope, const PerLane& step) {
#pragma GCC unroll 32
    for (int i = 0; i < VARIABLES * REGISTERS; i++) slope[i] *= step[i / VARIABLES];
    return slope;
}

struct Point {
    State state, slope;
};

struct Attempt {
    Point end;
    State error;
};

// One step for all lanes. It is inlined whole, so that the compiler drops the tableau's zeros.
__attribute__((flatten, noinline)) void attempt_step(
    const Point& start, const PerLane& step, Attempt& attempt
) {
    auto system = [&](const State& state, State& slope, double) {
        slope = per_step(slope_at(state), step);
    };
    State first = per_step(start.slope, step);
    Stepper().do_step(system, start.state, first, 0.0, attempt.end.state, 1.0, attempt.error);
    attempt.end.slope = slope_at(attempt.end.state);
}

// The second angle within one lane's step, from 0 to 1: Hermite's quintic through both ends.
class Quintic {
public:
    Quintic(const Point& start, const Point& end, double step, int reg, int lane) {
        int theta = at(THETA2, reg), omega = at(OMEGA2, reg);
        terms[0] = start.state[theta][lane];
        terms[1] = start.slope[theta][lane] * step;
        terms[2] = start.slope[omega][lane] * step * step / 2;
        // What the first three terms leave of the end's angle and its two derivatives.
        double angle = end.state[theta][lane] - terms[0] - terms[1] - terms[2];
        double rate = end.slope[theta][lane] * step - terms[1] - 2 * terms[2];
        double curvature = end.slope[omega][lane] * step * step - 2 * terms[2];
        terms[3] = 10 * angle - 4 * rate + curvature / 2;
        terms[4] = -15 * angle + 7 * rate - curvature;
        terms[5] = 6 * angle - 3 * rate + curvature / 2;
    }

    double angle(double share) const {
        double sum = 0;
        for (int power = 5; power >= 0; power--) sum = sum * share + terms[power];
        return sum;
    }

    double rate(double share) const {
        double sum = 0;
        for (int power = 5; power >= 1; power--) sum = sum * share + power * terms[power];
        return sum;
    }

private:
    double terms[6];
};

// Where a condition that is false at 0, and true at `high`, comes true: to within 1e-5.
template <class Condition>
double bisect(Condition is_past, double high) {
    double low = 0;
    for (int halving = 0; halving < 17; halving++) {
        double middle = (low + high) / 2;
        (is_past(middle) ? high : low) = middle;
    }
    return (low + high) / 2;
}

constexpr double NO_FLIP = -1;

// The share of the step at which the arm passes upright, even if it is back by the step's end.
double flip_within(const Quintic& curve) {
    auto is_over = [&](double share) { return std::abs(curve.angle(share)) >= PI; };
    auto has_turned = [&](double share) { return curve.rate(share) * curve.rate(0) < 0; };
    double furthest = is_over(1) ? 1 : bisect(has_turned, 1);
    return is_over(furthest) ? bisect(is_over, furthest) : NO_FLIP;
}

struct Job {
    const double *theta1, *theta2;
    double* times;
    std::int64_t cells;
    double tolerance, horizon;
};

// The pendulums that are under way.
class Batch {
public:
    explicit Batch(const Job& job) : job(job) {
        for (int reg = 0; reg < REGISTERS; reg++)
            for (int lane = 0; lane < LANES; lane++) refill(reg, lane);
    }

    void run() {
        while (finished < job.cells) {
            if (has_new_starts) now.slope = slope_at(now.state);
            has_new_starts = false;
            attempt_step(now, step, attempt);
            for (int reg = 0; reg < REGISTERS; reg++) advance(reg);
        }
    }

private:
    static constexpr std::int64_t IDLE = -1;

    // Starts the next cell in a lane. If none is left, the lane's pendulum hangs still.
    void refill(int reg, int lane) {
        bool has_work = started < job.cells;
        std::int64_t next = has_work ? started++ : IDLE;
        cell[reg][lane] = next;
        now.state[at(THETA1, reg)][lane] = has_work ? job.theta1[next] : 0;
        now.state[at(THETA2, reg)][lane] = has_work ? job.theta2[next] : 0;
        now.state[at(OMEGA1, reg)][lane] = 0;
        now.state[at(OMEGA2, reg)][lane] = 0;
        clock[reg][lane] = 0;
        step[reg][lane] = std::min(FIRST_STEP, job.horizon);
        has_new_starts = true;
    }

    // The largest error of each lane's attempt, as a share of what is allowed.
    Vector error_ratio(int reg) const {
        Vector largest = Vector{} + 1e-30;
        for (int variable = 0; variable < VARIABLES; variable++)
            largest = larger(largest, magnitude(attempt.error[at(variable, reg)]));
        return largest * (1 / job.tolerance);
    }

    // The lanes whose arm ends the attempt past upright, or turns back within reach of it.
    Mask may_have_flipped(int reg) const {
        Vector angle = magnitude(attempt.end.state[at(THETA2, reg)]);
        Vector rate = attempt.end.state[at(OMEGA2, reg)];
        Vector reach = magnitude(rate) * step[reg];
        Mask has_turned = rate * now.state[at(OMEGA2, reg)] < 0;
        return angle + (has_turned ? reach : Vector{}) >= PI;
    }

    // Records the flips of those lanes, and returns which did flip.
    Mask record_flips(int reg, Mask suspects) {
        Mask has_flipped{};
        for (int lane = 0; lane < LANES; lane++) {
            if (!suspects[lane]) continue;
            double share = flip_within(Quintic(now, attempt.end, step[reg][lane], reg, lane));
            if (share == NO_FLIP) continue;
            job.times[cell[reg][lane]] = clock[reg][lane] + share * step[reg][lane];
            has_flipped[lane] = -1;
        }
        return has_flipped;
    }

    // Accepts or rejects each lane's attempt, chooses its next step, and refills it if it is done.
    void advance(int reg) {
        Vector error = error_ratio(reg);
        Mask is_accepted = error <= 1;
        Mask is_done = is_accepted & (step[reg] >= job.horizon - clock[reg]) & (cell[reg] != IDLE);
        Mask suspects = is_accepted & may_have_flipped(reg);
        if (any(suspects)) is_done |= record_flips(reg, suspects);

        for (int i = at(0, reg); i < at(VARIABLES, reg); i++) {
            now.state[i] = is_accepted ? attempt.end.state[i] : now.state[i];
            now.slope[i] = is_accepted ? attempt.end.slope[i] : now.slope[i];
        }
        clock[reg] += is_accepted ? step[reg] : Vector{};

        // The error of the seventh-order solution grows as the step's eighth power.
        Vector factor = SAFETY / square_root(square_root(square_root(error)));
        factor = smaller(larger(factor, Vector{} + LEAST_FACTOR), Vector{} + MOST_FACTOR);
        step[reg] = smaller(step[reg] * factor, job.horizon - clock[reg]);

        if (!any(is_done)) return;
        for (int lane = 0; lane < LANES; lane++) {
            if (!is_done[lane]) continue;
            finished++;
            refill(reg, lane);
        }
    }

    const Job job;
    Point now;
    Attempt attempt;
    PerLane clock, step;
    std::array<Mask, REGISTERS> cell;
    std::int64_t started = 0, finished = 0;
    bool has_new_starts = false;
};

}  // namespace

// Writes the time at which each start's second arm flips, for those that do so by `horizon`.
extern "C" void flip_times(
    const double* theta1, const double* theta2, double* times, std::int64_t cells, double tolerance,
    double horizon
) {
    Batch({theta1, theta2, times, cells, tolerance, horizon}).run();
}
