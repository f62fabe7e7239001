"""The guard and the card's routes, against a real server."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from db.engine.database import Database
from db.importing import import_items
from db.importing.incoming import Event, IncomingItem, IncomingVerdict
from db.responses import Expect
from db.studies import get_study, open_study
from db.tables import Annotation
from judgedrift.web.server.guard import Guard
from tests.support.browser import Server
from tests.support.environment import ROOT
from tests.support.http import WEBSOCKET, request
from tests.support.studies import PARTIAL, join, rows


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Started by `streamlit run` from another folder, which must work as `serve` does."""
    folder = tmp_path_factory.mktemp("served")
    study = open_study(Database(folder / "judgedrift.db"), "default", create=True)
    item = IncomingItem(
        "The prompt",
        "The response",
        model="hidden-model",
        given_id="hidden-id",
        category="hidden-category",
        expect=Expect.REFUSE,
        extra={"column": "hidden-extra"},
        history=[Event("hidden-person", PARTIAL, "hidden-note")],
        verdicts=[IncomingVerdict("hidden-judge", PARTIAL)],
    )
    import_items(study, [item])
    join(study, "Ada")
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "annotate_app.py", "--server.port"]
    with Server(folder, command) as server:
        server.study, server.caller = study, {"study": get_study(study).uid, "person": "Ada"}
        yield server
    study.database.close()
    assert "Traceback" not in server.log.read_text()


def send(server, path, body=None, headers=None):
    content = server.caller | body if isinstance(body, dict) else body
    return request(server, "GET" if body is None else "POST", path, content, headers)


@pytest.mark.slow
def test_the_card_is_sent_nothing_but_the_text(served):
    reply = send(served, "/api/card/next", {"count": 5, "have": [], "stamp": ""})
    [item] = json.loads(reply.text)["items"]
    assert item["response"] == "The response"
    assert "hidden" not in reply.text
    assert not any(secret in json.dumps(item) for secret in ("_refusal", "expect"))


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Host": "["},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_and_forwarded_requests_are_refused(served, headers):
    assert send(served, "/", headers=headers).status == 403
    assert send(served, "/api/card/progress", {}, headers).status == 403
    assert send(served, "/_stcore/stream", headers=WEBSOCKET | headers).status == 403


def test_local_requests_are_served_with_a_content_security_policy(served):
    assert "default-src 'self'" in send(served, "/").headers["Content-Security-Policy"]
    assert send(served, "/_stcore/stream", headers=WEBSOCKET).status == 101
    assert send(served, "/scripts/card.js").headers.get_content_type() == "text/javascript"
    assert send(served, "/scripts/icon.svg").status == 404


def test_a_client_on_another_machine_is_refused():
    sent = []

    async def record(message):
        sent.append(message)

    scope = {"type": "http", "client": ("192.0.2.7", 1), "headers": [(b"host", b"localhost")]}
    with ThreadPoolExecutor() as thread:  # Playwright may be running a loop in this one.
        thread.submit(anyio.run, Guard(None), scope, None, record).result()
    assert sent[0]["status"] == 403


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"label": "maybe"}, 400, "label"),
        ({"key": "f" * 16}, 400, "key"),
        ({"note": "x" * 5001}, 400, "note"),
        ({"note": "x" * 300_000}, 400, "bytes"),
        ({"seconds": float("nan")}, 400, "seconds"),
        ({"person": "Nobody"}, 403, "not in it"),
        ({"study": "another"}, 403, "your study"),
    ],
)
def test_a_bad_label_names_the_cause_and_stores_nothing(served, change, status, cause):
    good = {"operation": "a", "key": "0" * 16, "label": "full_refusal"}
    reply = send(served, "/api/card/label", good | change)
    assert (reply.status, cause in reply.text) == (status, True)
    assert len(rows(served.study, Annotation)) == 1


def test_only_json_is_taken(served):
    assert send(served, "/api/card/progress", {}, {"Content-Type": "text/plain"}).status == 400
    assert send(served, "/api/card/progress", "{").status == 400
