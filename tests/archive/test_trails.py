from revoir.archive.read import trails
from revoir.model.moments import Moment
from revoir.model.trails import Move
from revoir.model.values import Via, Visit


def add(archive, *visits):
    """Each is a site and the number of its leader. The nth gets id n, and starts at time n."""
    with archive.write() as writer:
        for number, (site, leader) in enumerate(visits, 1):
            led_by = leader and leader.to_bytes(16)
            writer.visit(Visit(f"https://{site}/{number}", number, Via.IMPORT, led_by=led_by, uid=number.to_bytes(16)))


def ids(steps):
    return [step.id for step in steps]


def test_a_chain_of_thousands_whole_and_cut(archive):
    add(archive, *[("a.test", leader or None) for leader in range(3000)])
    whole = trails.of_visit(archive, 1500)
    assert ids([*whole.before, whole.visit, *whole.after]) == list(range(1, 3001))
    cut = trails.of_visit(archive, 3, limit=2)
    assert (ids(cut.before), cut.has_more_before, ids(cut.after), cut.has_more_after) == ([1, 2], False, [4, 5], True)
    cut = trails.of_visit(archive, 2998, limit=2)
    assert (ids(cut.before), cut.has_more_before, cut.has_more_after) == ([2996, 2997], True, False)


def test_a_circle_ends(archive):
    add(archive, ("a.test", 2), ("a.test", 1), ("a.test", 3))
    pair, alone = trails.of_visit(archive, 2), trails.of_visit(archive, 3)
    assert (ids(pair.before), pair.after, alone.before, alone.after) == ([1], [], [], [])


def test_moves_are_between_sites_and_count_where_they_arrive(archive):
    add(archive, ("a.test", 99), ("b.test", 1), ("b.test", 2), ("a.test", 3), ("b.test", 4), ("c.test", 5))
    assert trails.moves(archive, Moment(5, 2)) == [Move("a.test", "b.test", 2), Move("b.test", "a.test", 1)]
    assert ids(trails.during(archive, Moment(5, 2), limit=2, offset=1)) == [3, 4]
