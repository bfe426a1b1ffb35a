import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib.style
import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve

from pyomo_drlr import InputError, Problem, RiskCurve, plot_calibration, worst_case
from pyomo_drlr.learning.selection import Selection
from pyomo_drlr.report import plots
from pyomo_drlr.report.figures import new_figure, save_figure, svg

AWKWARD = ["<script>alert(1)</script>", "$x^$", "_hidden", "年齢", r"a\$b$ & c"]


@pytest.fixture
def ax():
    return new_figure()[1]


def texts(draw):
    root = ElementTree.fromstring(svg(draw))
    assert not list(root.iterfind(".//{*}script"))
    return ["".join(text.itertext()) for text in root.iterfind(".//{*}text")]


def path(radii, kappa=1.0):
    return [
        SimpleNamespace(radius=radius, kappa=kappa, coef=np.arange(1, 6) / (1 + radius)) for radius in radii
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plots.plot_coefficients([5, 4, -3, 2, 1], ax, names=AWKWARD),
        lambda ax: plots.plot_path(path([0.1, 0, 1]), ax, names=AWKWARD, radius=0.1),
        lambda ax: plots.plot_cvar({name: [1, 2] for name in AWKWARD}, ax),
    ],
)
def test_names_stay_text(ax, draw):
    assert draw(ax) is ax
    assert set(AWKWARD) <= set(texts(draw))


def test_control_characters_and_long_names_leave_the_picture_whole():
    found = texts(lambda ax: plots.plot_coefficients([2, 1], ax, names=["a\x00\nb", f"start{'x' * 500}end"]))
    assert {r"a\x00\nb", "startxxxxxxx...xxxxxxxxxxxxend"} <= set(found)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("length", [14, 500])
def test_wide_names_leave_room_for_the_path(ax, length):
    plots.plot_path(path([0.1, 1]), ax, names=["W" * length] * 5)
    ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.5


def test_svg_neither_follows_nor_changes_the_users_style():
    def draw(_=None):
        return svg(lambda ax: plots.plot_cvar([1, 2], ax))

    plain = draw()
    with matplotlib.style.context(["dark_background", {"text.usetex": True}]), ThreadPoolExecutor(3) as pool:
        assert set(pool.map(draw, range(3))) == {plain}
        assert matplotlib.rcParams["text.usetex"]


def test_coefficients_show_the_largest_first(ax):
    plots.plot_coefficients([[1, -7, 0, 3]], ax, top=2)
    assert [bar.get_width() for bar in ax.patches] == [-7, 3]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x1", "x3"]
    assert "2 of 4" in ax.get_xlabel()


def test_path_is_drawn_in_the_order_of_the_radius(ax):
    plots.plot_path(path([1, 0.25, 4]), ax, top=1)
    assert ax.lines[-1].get_xydata().tolist() == [[0.25, 4], [1, 2.5], [4, 1]]


@pytest.mark.parametrize(("radii", "circle"), [([1.0, 0.1], [0.1, 0.3]), ([0.1], [0, 0.3])])
def test_cross_validation_circles_the_choice_as_a_loss(ax, radii, circle):
    scores = -np.array([[0.6, 0.4], [0.5, 0.3]])[:, -len(radii) :]
    grid = np.array(radii), np.array([math.inf, 2])
    selection = Selection(
        *grid, 2, "neg_log_loss", scores[None], scores, (1, len(radii) - 1), np.full(2, 0.1), 0.1, 50
    )
    plots.plot_cross_validation(selection, ax)
    assert ax.lines[0].get_xydata().tolist() == [circle]
    assert ax.get_ylabel().splitlines() == ["held-out log-loss", "(lower is better)"]


def test_a_short_range_of_radii_gets_labels_that_do_not_overlap(ax):
    radii, scores = np.geomspace(1.8e-4, 3.3e-3, 6), -np.linspace(0.4, 0.5, 6)[None]
    grid = radii, np.array([math.inf])
    plots.plot_cross_validation(
        Selection(*grid, 2, "neg_log_loss", scores[None], scores, (0, 3), radii, 0.1, 50), ax
    )
    ax.figure.draw_without_rendering()
    low, high = ax.get_xlim()
    shown = [label for label in ax.get_xticklabels(which="both") if low <= label.get_position()[0] <= high]
    assert [label.get_text() for label in shown if label.get_text()] == ["0.0003", "0.001", "0.003"]


LINE = Problem([[1], [-2], [4], [3]], [1, 0, 1, 0], radius=0.5, kappa=math.inf)


def test_risk_curve_marks_the_bounds_at_the_radius(ax):
    plots.plot_risk_curve(RiskCurve(LINE, [1.0]), ax, radius=0.5)
    assert [line.get_xydata().tolist() for line in ax.lines[-2:]] == [[[0.5, 0.625]], [[0.5, 0.25 - 0.5 / 3]]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("intercept", [0, 1])
def test_a_constant_classifier_can_be_drawn(intercept):
    figure, (left, right) = new_figure(1, 2)
    plots.plot_risk_curve(RiskCurve(LINE, [0.0], intercept), left)
    plots.plot_worst_case(worst_case(LINE, [0.0], intercept), right)
    figure.draw_without_rendering()
    assert left.get_xlim() == (0, 1)
    assert sum(bar.get_height() for bar in right.patches) == pytest.approx(1)


def test_worst_case_bars_hold_each_groups_weight(ax):
    plots.plot_worst_case(worst_case(LINE, [1.0], loss="misclassification"), ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    masses = dict(zip(names, (bars.datavalues.sum() for bars in ax.containers), strict=True))
    assert masses == pytest.approx({"moved": 0.375, "wrong already": 0.25, "right, left alone": 0.375})


def test_cdf_and_cvar_follow_the_weights():
    _, (left, right) = new_figure(1, 2)
    x, shares = plots.plot_loss_cdf([3, 1], left, weights=[1, 4]).lines[0].get_data()
    assert shares == pytest.approx(0.8 * (x >= 1) + 0.2 * (x >= 3))
    x, means = plots.plot_cvar([3, 1], right, weights=[1, 4]).lines[0].get_data()
    assert means == pytest.approx(np.where(x <= 0.2, 3, 1 + 0.4 / x))


def test_calibration_draws_the_shares_of_its_bins(ax):
    chances = np.repeat([0.1, 0.5, 0.9], 200)
    y = np.where(np.random.default_rng(0).random(600) < chances, "a", "b")
    plot_calibration(y, chances, ax, positive="a")
    observed, predicted = calibration_curve(y, chances, pos_label="a", n_bins=3)
    assert ax.lines[1].get_xydata() == pytest.approx(np.c_[predicted, observed])
    wilson = binomtest(round(200 * observed[0]), 200).proportion_ci(method="wilson")
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(tuple(wilson), abs=1e-3)


def test_calibration_gives_a_rare_class_room(ax):
    chances = np.random.default_rng(0).beta(0.5, 16, 3000)
    plot_calibration(np.random.default_rng(1).random(3000) < chances, chances, ax)
    assert (ax.transData - ax.transAxes).transform([(0.03, 0.03)]).min() > 0.1


def test_the_risk_curve_suits_the_radius_and_reaches_a_far_mark(ax):
    curve = RiskCurve(Problem([[-2.0], [-1.0], [1.0], [2.0]], [0, 0, 1, 1]), [1.0], 0.0)
    assert plots.plot_risk_curve(curve, ax, radius=0.001).get_xlim() == (0, 0.005)
    ax.clear()
    low, high = plots.plot_risk_curve(curve, ax, radius=0.001, marks={"new rows": 3}).get_xlim()
    assert (ax.get_xscale(), low < 0.001, high > 3) == ("log", True, True)
    ax.clear()
    plots.plot_risk_curve(curve, ax, radius=0, marks={"new rows": 30})
    assert not any(line.get_marker() == "o" for line in ax.lines)  # a logarithmic axis has no 0


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plots.plot_coefficients([1, 2], ax, names=["a"]), "1 names for 2"),
        (lambda ax: plots.plot_path(path([1]) + path([1], kappa=2), ax), "one kappa"),
        (lambda ax: plots.plot_cvar([], ax), "finite numbers"),
        (lambda ax: plots.plot_loss_cdf([math.nan], ax), "finite numbers"),
        (lambda ax: plot_calibration([0, 1], [[0.2, 0.8], [0.5, 0.5]], ax), "predict_proba"),
        (lambda ax: save_figure(ax.figure, "picture"), "picture format"),
    ],
)
def test_bad_input(ax, draw, message):
    with pytest.raises(InputError, match=message):
        draw(ax)


def test_pyplot_is_loaded_only_when_no_axes_are_given(tmp_path):
    code = """
import sys
from pyomo_drlr import plot_cvar
from pyomo_drlr.report.figures import new_figure, save_figure
save_figure(plot_cvar([1, 2], new_figure()[1]).figure, "cvar.png")
assert "matplotlib.pyplot" not in sys.modules
import matplotlib.pyplot as plt
plt.switch_backend("agg")
assert plot_cvar([1, 2]).figure is plt.gcf()
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "cvar.png").read_bytes().startswith(b"\x89PNG")
