from dataclasses import replace

from pyomo_drlr.workflows.drift_advice import drift_advice
from tests.workflows.tables import customers, fitted

NEW = customers(300, seed=1)
MOVED = NEW.assign(balance=NEW.balance + 1500)


def test_adapting_is_advised_only_for_drifted_rows():
    model = fitted().model
    assert "'balance'" in drift_advice(model, model.features(MOVED))
    assert not drift_advice(model, model.features(NEW))
    assert not drift_advice(replace(model, profile=None), model.features(MOVED))
