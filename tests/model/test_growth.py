from datetime import date, timedelta

from revoir.model.retention.growth import Projection, explain, project

TODAY = date(2026, 6, 30)


def ago(days):
    return TODAY - timedelta(days=days)


def test_under_a_week_gives_no_projection():
    assert project({}, TODAY, 1000) is None
    assert project({ago(5): 700}, TODAY, 1000) is None


def test_a_week_gives_a_rough_one():
    found = project({ago(6): 500, TODAY: 200}, TODAY, 1400)
    assert found == Projection(7, True, 100, 700 + 36_500, 2 * 37_200)
    assert "rough" in explain(found)


def test_only_the_last_90_days_set_the_pace():
    found = project({ago(90): 5000, ago(89): 900, ago(-3): 100}, TODAY, 9000)
    assert found == Projection(90, False, 10, 6000 + 3650, 14_475)
    assert "rough" not in explain(found)
