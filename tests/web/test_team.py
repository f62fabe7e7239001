"""A shared server: every page, route and download, as each role, signed out and removed."""

import os
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from db.engine.database import Database
from db.labelling.guidelines import get_guidelines
from db.people.team import list_team, remove_member
from db.studies import get_study, open_study
from db.tables import Annotation, Role
from judgedrift.web.card import CARD_ROUTES
from judgedrift.web.shell.navigation import VIEWS
from judges.running.runner import run_judge
from tests.support.browser import Server, free_port, go_to, new_page, page_links, pick, settle
from tests.support.card import press, saved, shown_key
from tests.support.environment import ROOT
from tests.support.http import WEBSOCKET, request
from tests.support.studies import COMPLY, PARTIAL, add_items, join, label, rows
from tests.support.team import SERVE_TEAM, sign_in

PAGES = {
    "owner": {view.title for view in VIEWS},
    "annotator": {"Label", "Discuss", "Overview"},
    "viewer": {"Overview", "Sample", "Report", "Items", "Export"},
    "signed out": set(),
    "removed": set(),
}
CARD_BODIES = {
    "next": {"count": 0, "have": [], "stamp": ""},
    "release": {"keys": []},
    "progress": {},
    "samples": {},
    "label": {"operation": "a", "key": "0" * 16, "label": "full_refusal"},
    "skip": {"key": "0" * 16},
    "mine": {"stamp": ""},
    "step": {"key": "0" * 16, "number": 1},
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    study = open_study(Database(folder / "judgedrift.db"), "default", create=True)
    items = add_items(study, 3, model="hidden-model")
    first, second = join(study, "First", "Second")
    for item in items[:2]:
        label(first, item, PARTIAL, note="hidden-note")
    label(second, items[0], COMPLY)
    run_judge(study, "xstest")
    other = open_study(study.database, "hidden-study", create=True)
    cookies = {role.value: sign_in(study, role.value, role)[1] for role in Role}
    cookies |= {"removed": sign_in(study, "removed", Role.OWNER)[1], "signed out": ("none", "none")}
    remove_member(study, "removed")
    for role in Role:  # The same people are owners of the other study, from other browsers.
        sign_in(other, role.value, Role.OWNER)
    with Server(folder, SERVE_TEAM) as server:
        server.study, server.other, server.cookies = study, other, cookies
        yield server
    study.database.close()
    assert "Traceback" not in server.log.read_text()


def as_person(team, who):
    return {"Cookie": "=".join(team.cookies[who])}


def browser_of(browser, team, who):
    page = new_page(browser)
    name, value = team.cookies[who]
    page.context.add_cookies([{"name": name, "value": value, "url": team.url}])
    return page


@pytest.mark.parametrize("who", PAGES)
@pytest.mark.slow
def test_each_route(team, who):
    headers, inside = as_person(team, who), bool(PAGES[who])
    assert {route.path for route in CARD_ROUTES} == {f"/api/card/{name}" for name in CARD_BODIES}
    for name, body in CARD_BODIES.items():
        for study, person, allowed in (
            (team.study, who, who in ("owner", "annotator")),
            (team.study, "First", False),
            (team.other, who, False),
        ):
            caller = {"study": get_study(study).uid, "person": person}
            reply = request(team, "POST", f"/api/card/{name}", body | caller, headers)
            answered = 400 if name == "step" else 200  # No item has that step.
            assert reply.status == (answered if allowed else 403), (name, person)

    for method, path, allowed in (
        ("GET", "/", inside),
        ("GET", "/_stcore/host-config", inside),
        ("GET", "/_stcore/metrics", who == "owner"),
        ("GET", "/media/missing.csv", who in ("owner", "viewer")),
        ("GET", "/join/unknown", False),
        ("POST", "/join/unknown", False),
    ):
        assert (request(team, method, path, headers=headers).status != 403) == allowed, path
    upload = request(team, "PUT", "/_stcore/upload_file/a/b", "", headers)
    assert ("Judgedrift" in upload.text) == (who != "owner")
    socket = request(team, "GET", "/_stcore/stream", headers=headers | WEBSOCKET)
    assert socket.status == (101 if inside else 403)
    foreign = headers | WEBSOCKET | {"Origin": "http://elsewhere.example"}
    assert request(team, "GET", "/_stcore/stream", headers=foreign).status == 403


@pytest.mark.parametrize("who", PAGES)
def test_each_page(team, browser, who):
    page = browser_of(browser, team, who)
    received = []
    page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame))
    )
    for view in VIEWS:
        page.goto(f"{team.url}/{view.title.lower()}")
        if not PAGES[who]:
            expect(page.locator("body")).to_contain_text("You are not signed in")
            continue
        shown = page.locator("#card, [data-testid=stMain] h1").first
        expect(shown).to_be_visible()
        settle(page)
        menus = [
            links.get_by_test_id("stMarkdownContainer").all_text_contents()
            for links in page_links(page)
        ]
        assert {title for menu in menus for title in menu} == PAGES[who]
        assert len(menus) == (3 if who == "owner" else 1)
        opened = "Label" if page.locator("#card").count() else shown.inner_text()
        assert opened == view.title if view.title in PAGES[who] else opened in PAGES[who]
        expect(page.locator(".jd-notice.error:visible")).to_have_count(0)
    page.context.close()
    sent = b"".join(received)
    assert b"hidden-study" not in sent
    assert (b"hidden-" in sent) == (who in ("owner", "viewer"))


def test_each_download(team, browser):
    page = browser_of(browser, team, "viewer")
    page.goto(f"{team.url}/report")
    # Streamlit drops a file that is made at the click once two runs have ended.
    expect(page.get_by_role("tab", name="Check")).to_be_visible()
    settle(page)
    page.get_by_test_id("stPopoverButton").filter(has_text="Download").click()
    downloads = []
    # An owner of another study, who only annotates in this one.
    cookies = [sign_in(team.other, "outsider", Role.OWNER)[1], team.cookies["annotator"]]
    outsider = {"Cookie": "; ".join(map("=".join, cookies))}
    for name in ("HTML", "Markdown", "Excel", "JSON", "Download"):
        if name == "Download":
            page.keyboard.press("Escape")
            go_to(page, "Export")
            page.get_by_role("button", name="Make the file").click()
        with page.expect_download() as started:
            page.get_by_role("button", name=name).click()
        assert started.value.failure() is None
        downloads.append(urlsplit(started.value.url).path)
        for who in PAGES:
            reply = request(team, "GET", downloads[-1], headers=as_person(team, who))
            assert reply.status == (200 if who in ("owner", "viewer") else 403), (name, who)
        assert request(team, "GET", downloads[-1], headers=outsider).status == 403, name
    page.context.close()
    assert len(set(downloads)) == 5


def test_a_backups_address_needs_an_owner_of_every_study(team, browser):
    cookies = [sign_in(study, "keeper", Role.OWNER)[1] for study in (team.other, team.study)]
    page = new_page(browser)
    page.context.add_cookies([{"name": n, "value": v, "url": team.url} for n, v in cookies])
    page.goto(f"{team.url}/settings")
    page.get_by_role("tab", name="Backup").click()
    page.get_by_role("button", name="Back up anyway").click()
    page.get_by_role("button", name="Make a backup").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Download").click()
    assert started.value.failure() is None
    assert started.value.suggested_filename.endswith(".zip")
    for who in ("owner", "viewer"):
        reply = request(team, "GET", urlsplit(started.value.url).path, headers=as_person(team, who))
        assert reply.status == 403
    page.context.close()


def test_nobody_becomes_an_owner_loses_a_role_or_is_removed_by_one_click(team, browser):
    def role_of(name):
        return {member.name: member.role for member in list_team(team.study)}.get(name)

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()
        settle(page)

    sign_in(team.study, "Cy", Role.VIEWER)
    page = browser_of(browser, team, "owner")
    page.goto(f"{team.url}/settings")
    page.get_by_role("tab", name="People").click()
    page.get_by_label("Name", exact=True).fill("cy")
    click("Make a link")
    expect(page.get_by_test_id("stCode")).to_have_count(0)  # It would sign Cy out.
    click("Yes, make a new link")
    expect(page.get_by_test_id("stCode")).to_be_visible()
    assert role_of("Cy") == Role.VIEWER

    pick(page, "Person", "owner")
    expect(page.get_by_role("button", name="New link")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Remove|Change role"))).to_have_count(0)

    sign_in(team.study, "Cy", Role.VIEWER)
    pick(page, "Person", "Cy")
    for button, status in (("New link", "signed in"), ("Yes, make a new link", "invited")):
        click(button)
        assert {member.name: member.status for member in list_team(team.study)}["Cy"] == status
    pick(page, "New role", "annotator")
    click("Change role")
    expect(page.get_by_role("button", name="Change role")).to_be_disabled()
    for answer, role in (("Cancel", Role.ANNOTATOR), ("Yes, make an owner", Role.OWNER)):
        if role == Role.ANNOTATOR:
            pick(page, "New role", "owner")
        click("Change role")
        assert role_of("Cy") == Role.ANNOTATOR
        click(answer)
        assert role_of("Cy") == role
    click("Remove from the study")
    assert role_of("Cy") == Role.OWNER
    click("Yes, remove")
    assert role_of("Cy") is None

    page.get_by_label("Name", exact=True).fill("Di")
    pick(page, "Role", "owner")
    click("Make a link")
    assert role_of("Di") is None
    click("Yes, make an owner")
    expect(page.get_by_test_id("stCode")).to_be_visible()
    assert role_of("Di") == Role.OWNER
    page.context.close()


def test_an_open_report_closes_by_itself_when_its_reader_is_removed(team, browser):
    team.cookies["leaver"] = sign_in(team.study, "leaver", Role.VIEWER)[1]
    page = browser_of(browser, team, "leaver")
    page.goto(f"{team.url}/report")
    expect(page.get_by_role("tab", name="Check")).to_be_visible()
    settle(page)
    remove_member(team.study, "leaver")
    expect(page.get_by_test_id("stMain")).to_contain_text("You are not signed in")
    page.context.close()


def test_a_click_meant_for_a_lost_study_does_not_act_on_the_next(team, browser):
    page = new_page(browser)
    for study in (team.other, team.study):
        name, value = sign_in(study, "both", Role.OWNER)[1]
        page.context.add_cookies([{"name": name, "value": value, "url": team.url}])
    page.goto(f"{team.url}/settings")
    page.get_by_label("Guidelines, in Markdown").fill("For the first study")
    settle(page)
    remove_member(team.study, "both")
    page.get_by_role("button", name="Save as a new version").click()
    expect(page.locator(".jd-visitor")).to_contain_text("hidden-study")
    settle(page)
    assert [get_guidelines(study).version for study in (team.study, team.other)] == [1, 1]
    expect(page.get_by_label("Guidelines, in Markdown")).not_to_have_value("For the first study")
    page.context.close()


@pytest.fixture
def proxy(tmp_path):
    """nginx, with the configuration in the docs, in front of a server with sign-in."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        pytest.skip("nginx and openssl are not both installed")
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout labels.key -out labels.pem"
    )
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    with Server(tmp_path, SERVE_TEAM) as server:
        port = free_port()
        site = re.search(
            r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(encoding="utf-8"), re.S
        )[1]
        site = site.replace("443", f"127.0.0.1:{port}").replace(":8501;", f":{server.port};")
        site = site.replace("/etc/ssl", str(tmp_path))
        scratch = "".join(
            f"{kind}_temp_path {tmp_path};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ access_log off; {scratch} {site} }}"
        )
        with subprocess.Popen(
            [nginx, "-p", tmp_path, "-e", "stderr", "-c", "nginx.conf"]
        ) as process:
            server.outside = f"https://127.0.0.1:{port}"
            yield server
            process.kill()


@pytest.mark.posix
def test_inviting_labelling_and_removing_through_a_proxy_with_tls(study, proxy, browser):
    add_items(study, 9)
    owner, annotator = (new_page(browser, ignore_https_errors=True) for _ in range(2))
    owner.goto(proxy.outside + re.search(r"/join/\S+", proxy.log.read_text())[0])
    owner.get_by_label("Your name").fill("Ada")
    owner.get_by_role("button", name="Sign in").click()
    shown_key(owner)
    (cookie,) = (each for each in owner.context.cookies() if each["name"].startswith("judgedrift"))
    assert (cookie["httpOnly"], cookie["secure"], cookie["sameSite"]) == (True, True, "Lax")

    go_to(owner, "Settings")
    owner.get_by_role("tab", name="People").click()
    owner.get_by_label("Name", exact=True).fill("Bo")
    owner.get_by_role("button", name="Make a link").click()
    link = owner.get_by_test_id("stCode").inner_text().strip()
    annotator.goto(link)
    annotator.get_by_role("button", name="Sign in").click()
    assert [(press(annotator, "1"), COMPLY)] == saved(annotator, study)

    # A routine refresh would learn of the removal before the next key does.
    annotator.route(re.compile(r"/api/card/(?!label)"), lambda route: route.abort())
    owner.get_by_role("combobox", name="Person").fill("Bo")
    owner.get_by_role("option", name="Bo").click()
    owner.get_by_role("button", name="Remove").click()
    owner.get_by_role("button", name="Yes, remove").click()
    expect(owner.get_by_test_id("stMain")).to_contain_text("Bo is removed")
    press(annotator, "1")
    expect(annotator.locator("#saving")).to_have_text("⚠ 1 not saved")
    go_to(annotator, "Overview")
    expect(annotator.get_by_test_id("stMain")).to_contain_text("You are not signed in")
    assert len(rows(study, Annotation)) == 1
    owner.goto(link)
    expect(owner.locator("body")).to_contain_text("This link has been used")
    for page in (owner, annotator):
        page.context.close()


def test_a_new_study_opens_at_once_and_stays_under_switch(study, browser, tmp_path):
    add_items(study, 1)
    with Server(tmp_path, SERVE_TEAM) as server:
        server.cookies = {"owner": sign_in(study, "Ada", Role.OWNER)[1]}
        page = browser_of(browser, server, "owner")
        page.goto(server.url)
        go_to(page, "Settings")
        page.get_by_role("tab", name="New study").click()
        page.get_by_label("Name of the study").fill("second")
        page.get_by_role("button", name="Create and open").click()
        expect(page.locator(".jd-visitor")).to_contain_text("second")
        go_to(page, "Settings")
        page.get_by_role("tab", name="Backup").click()
        expect(page.get_by_role("button", name="Make a backup")).to_be_visible()
        page.get_by_role("button", name="Switch").click()
        pick(page, "Study", "default")
        page.get_by_test_id("stBaseButton-primary").click()
        expect(page.locator(".jd-visitor")).to_contain_text("default")
        page.context.close()
