import base64
import math
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from pyomo_drlr import InputError, analyse, audit, write_report
from pyomo_drlr.report.html import render

NATIVE = {"solver": "native", "risk_solver": "native"}
SCRIPT, FORMULA, LABEL = "<script>alert(1)</script>", "$x^$", '"><b onclick=x>{{7*7}}'
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.words, self.rows, self.pictures = [], [], [], {}
        self.feed(html)
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, attributes := dict(attributes)))
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].split(",")[1]))
            self.pictures[attributes["alt"]] = [text.text for text in svg.iterfind(".//{*}text")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th", "small"):
            self.words.append(" ")

    def handle_data(self, data):
        self.words.append(data)
        if self.lasttag in ("td", "th") and data.strip():
            self.rows[-1].append(data)

    def row(self, name):
        return next(row[1:] for row in self.rows if row[:1] == [name])


def table(seed=0, rows=90):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({SCRIPT: rng.normal(50, 10, rows), FORMULA: rng.normal(size=rows)})
    frame["町"] = rng.choice(["<i>", "&amp;", "z"], rows)
    score = (frame[SCRIPT] - 50) / 4 + frame[FORMULA] + rng.logistic(size=rows)
    return frame.assign(**{"<u>ill": np.where(score > 0, LABEL, "</title>no")})


@pytest.fixture(scope="module")
def full():
    return analyse(table(), table(1, 50), positive=LABEL, confidence=0.9, with_path=True, n_jobs=1, **NATIVE)


@pytest.fixture(scope="module")
def page(full, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    write_report(full, path, source="<em>.csv")
    return Page(path.read_text(encoding="utf-8"))


def test_users_text_stays_text_in_the_page_and_its_plots(page):
    assert not {"script", "u", "em"} & {tag for tag, _ in page.tags}
    assert not any(name.startswith("on") for _, attributes in page.tags for name in attributes)
    for text in (SCRIPT, FORMULA, LABEL, "<u>ill", "</title>no", "町=&amp;", "<em>.csv"):
        assert text in page.text
    for picture in ("The largest coefficients", "The coefficient path"):
        assert {SCRIPT, FORMULA} <= set(page.pictures[picture])


def test_the_page_needs_nothing_else(page):
    links = [
        attributes[name] for _, attributes in page.tags for name in ("src", "href") if name in attributes
    ]
    anchors = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert len(anchors) == 9
    assert all(link.startswith("data:") or link in anchors for link in links)
    assert not any(word in page.text for word in ("url(", "@import"))


def test_the_figures_are_those_of_the_analysis(page, full):
    assert f"gets {full.risk.empirical:.1%} of the training rows wrong" in page.text
    assert f"and {math.ceil(1000 * full.risk.worst) / 10}%, and the mean" in page.text
    assert f"gets {1 - full.comparison.scores['DRLR'].ccr:.1%} of the 50 test rows wrong" in page.text
    assert f"and {math.ceil(1000 * full.guarantee.max_risk) / 10}%, and a mean log-loss" in page.text
    assert float(page.row("Objective")[0]) == pytest.approx(full.solution.objective, abs=1e-9)
    slope = full.to_dict()["coefficients"][SCRIPT]
    coefficient, odds, step, interval, effect = page.row(SCRIPT)
    expected = [slope, math.exp(slope * float(step)), slope * table()[SCRIPT].std(ddof=0)]
    assert list(map(float, (coefficient, odds, effect))) == pytest.approx(expected, rel=6e-3)
    low, high = map(float, interval.split(" to "))
    assert low < float(odds) < high
    assert "5-fold cross-validation" in page.text
    assert len(page.pictures) == 11


def test_without_calibration_the_page_claims_no_confidence():
    text = Page(render(analyse(table(), radius=0.02, kappa=1, **NATIVE))).text
    assert "not a confidence interval" in text
    assert "% confidence" not in text
    assert "Fixed, not chosen from the data" in text
    assert "flips the label of 2 rows (2.0% of the data)" in text


def test_radius_zero_and_zero_coefficients():
    plain = Page(render(analyse(table(), radius=0, **NATIVE)))
    assert "the adversary can change nothing" in plain.text
    assert "The attacked rows, by their margin" not in plain.pictures
    empty = Page(render(analyse(table(), radius=50, kappa="inf", **NATIVE)))
    assert empty.row(SCRIPT) == ["0", "1", "+10", "0"]
    assert "can do nothing that raises the error rate" in empty.text


def test_an_audit_does_not_claim_to_have_checked_the_fit(full):
    new = table(2)
    text = Page(render(audit(full.model, new[new["<u>ill"] == LABEL], radius=0.5))).text
    assert "was not checked again" in text
    assert "proved optimal" not in text
    assert "The model was trained with" in text
    assert "all of one class" in text


def test_the_page_stays_small_for_many_sparse_rows_and_columns():
    rng = np.random.default_rng(0)
    X, coef = sp.random_array((5000, 20_000), density=5e-4, random_state=rng), rng.normal(size=20_000)
    html = render(audit(coef, X, X @ coef + rng.logistic(size=5000) > 0))
    assert len(html) < 600_000
    assert "of 20,000 in all" in html


def test_another_object_is_refused_and_leaves_no_file(full, tmp_path):
    with pytest.raises(InputError, match="analyse or audit"):
        write_report(full.solution, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())


def test_the_headline_of_a_fit_that_memorises_its_rows_has_the_held_out_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 150))
    result = analyse(pd.DataFrame(X).assign(y=X[:, :8].sum(axis=1) > 0), radius=0.01, **NATIVE)
    text = Page(render(result)).text
    assert "gets 0% of the training rows wrong" in text
    assert result.validation.error > 0.15
    assert f"held out, it got {result.validation.error:.1%} wrong" in text


@pytest.mark.parametrize("radius", [0, 1e-300, 1e300])
def test_a_radius_off_the_path_is_not_marked_on_it(radius):
    text = Page(render(analyse(table(), radius=radius, kappa=2, with_path=True, **NATIVE))).text
    assert "The coefficient path" in text
    assert "The dotted line is this fit" not in text
