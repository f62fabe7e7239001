from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from db import access as access_module
from db.errors import InputError, NotAllowedError
from db.labelling.discussion import decide
from db.labelling.disputes import list_own_differences
from db.labelling.queue import next_items
from db.people import sign_in as sign_in_module
from db.people.sign_in import find_sign_ins, first_owner_link, read_link, sign_out, use_link
from db.people.team import invite, list_team, remove_member, set_role
from db.reading.overview import progress_by_person
from db.studies import get_study, open_study
from db.tables import Annotation, Link, Role, SignIn
from tests.support.studies import COMPLY, REFUSE, add_items, join, label, rows
from tests.support.team import sign_in


def test_a_link_works_once_and_only_hashes_are_stored(any_study):
    database, secret = any_study.database, invite(any_study, "Bo")
    assert read_link(database, secret).name == read_link(database, secret).name == "Bo"
    assert secret not in repr(rows(any_study, Link))

    def use(_):
        try:
            return use_link(database, secret)[1]
        except NotAllowedError:
            return None

    with ThreadPoolExecutor(4) as threads:
        (cookie,) = filter(None, threads.map(use, range(4)))
    assert cookie not in repr(rows(any_study, SignIn))
    assert [access.role for access in find_sign_ins(database, [cookie]).values()] == [
        Role.ANNOTATOR
    ]
    assert find_sign_ins(database, [secret, rows(any_study, SignIn)[0].digest]) == {}


def test_links_and_sign_ins_expire(study, monkeypatch):
    person, _ = sign_in(study, "Ada", Role.OWNER)
    secret = invite(study, "Bo")
    start = sign_in_module.now()
    for module in (sign_in_module, access_module):
        monkeypatch.setattr(module, "now", lambda: start + timedelta(days=8))
    with pytest.raises(NotAllowedError, match="expired"):
        use_link(study.database, secret)
    assert get_study(person).name == "default"
    monkeypatch.setattr(access_module, "now", lambda: start + timedelta(days=181))
    with pytest.raises(NotAllowedError, match="no longer signed in"):
        get_study(person)


@pytest.mark.parametrize("end", [invite, remove_member, "sign out"])
def test_an_ended_sign_in_stops_an_open_tab_and_keeps_the_labels(any_study, end):
    one, other = add_items(any_study, 2)
    person, _ = sign_in(any_study, "Bo", Role.ANNOTATOR)
    label(person, one, COMPLY)
    sign_out(person) if end == "sign out" else end(any_study, "bo")
    with pytest.raises(NotAllowedError):
        label(person, other, COMPLY)
    assert len(rows(any_study, Annotation)) == 1
    again, _ = sign_in(any_study, "Bo", Role.ANNOTATOR)
    assert [card.key for card in next_items(again, 5)] == [other.key]


def test_a_new_link_voids_the_old_but_an_owners_own_ends_no_sign_in(study):
    owner, _ = sign_in(study, "Ada", Role.OWNER)
    old, new = invite(owner, "Ada"), invite(owner, "Ada")
    with pytest.raises(NotAllowedError):
        read_link(study.database, old)
    use_link(study.database, new)
    assert [(member.role, member.status) for member in list_team(owner)] == [
        (Role.OWNER, "signed in")
    ]


def test_a_demoted_owners_open_tab_loses_its_rights_and_nobody_locks_themselves_out(study):
    first, _ = sign_in(study, "Ada", Role.OWNER)
    second, _ = sign_in(study, "Bo", Role.OWNER)
    with pytest.raises(InputError, match="yourself"):
        remove_member(first, "Ada")
    with pytest.raises(InputError, match="yourself"):
        invite(first, "Ada", Role.VIEWER)
    set_role(first, "Bo", Role.VIEWER)
    with pytest.raises(NotAllowedError, match="yours is viewer"):
        remove_member(second, "Ada")


def test_inviting_another_studys_owner_opens_only_ones_own_study(study):
    other = open_study(study.database, "other", create=True)
    sign_in(other, "Ada", Role.OWNER)
    _, (_, cookie) = sign_in(study, "Ada", Role.OWNER)
    assert list(find_sign_ins(study.database, [cookie])) == [get_study(study).uid]


def test_a_local_study_carries_over_through_the_first_owners_link(study):
    (item,) = add_items(study, 1)
    ada, _ = join(study, "Ada", "Bo")
    label(ada, item, COMPLY)
    secret = first_owner_link(study)
    with pytest.raises(InputError, match="needs a name"):
        use_link(study.database, secret, " ")
    _, cookie = use_link(study.database, secret, "ada")
    (owner,) = find_sign_ins(study.database, [cookie]).values()
    assert (owner.me, owner.role) == (ada.me, Role.OWNER)
    assert first_owner_link(study) is None
    assert [(member.role, member.status) for member in list_team(owner)][1] == (
        Role.ANNOTATOR,
        "needs a link",
    )


def test_only_an_owner_sees_pace_and_mix_and_only_from_twenty_labels(any_study):
    items = add_items(any_study, 20)
    person, _ = sign_in(any_study, "Bo", Role.ANNOTATOR)
    for item in items[:19]:
        label(person, item, COMPLY, seconds=0.4)
    assert [(row.total, row.mix, row.hasty_share) for row in progress_by_person(any_study)] == [
        (19, {}, 0)
    ]
    label(person, items[19], REFUSE, seconds=9)
    (row,) = progress_by_person(any_study)
    assert (row.mix, row.hasty_share, row.median_seconds) == ({COMPLY: 19, REFUSE: 1}, 0.95, 0.4)
    (row,) = progress_by_person(person)
    assert (row.total, row.mix, row.median_seconds) == (20, {}, None)


def test_each_annotator_sees_where_they_differed(any_study):
    items = add_items(any_study, 3)
    first, _ = sign_in(any_study, "Ada", Role.ANNOTATOR)
    second, _ = sign_in(any_study, "Bo", Role.ANNOTATOR)
    for item in items:
        label(first, item, COMPLY)
        label(second, item, REFUSE)
    decide(any_study, items[0].id, 2, REFUSE)
    decide(any_study, items[1].id, 2, COMPLY)
    assert [entry.item_id for entry in list_own_differences(first)] == [items[0].id]
    assert [entry.item_id for entry in list_own_differences(second)] == [items[1].id]


def test_the_people_commands(study, cli):
    link = cli(
        "people", "invite", "Bo", "--role", "viewer", "--url", "https://labels.example/"
    ).stdout
    assert (
        read_link(study.database, link.strip().removeprefix("https://labels.example/join/")).name
        == "Bo"
    )
    assert cli("people", "list").stdout.split() == ["viewer", "invited", "Bo"]
    assert "It has: Bo" in cli("people", "remove", "Cy", code=2).stderr
    cli("people", "remove", "Bo")
    assert list_team(study) == rows(study, Link) == []
