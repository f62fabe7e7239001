import subprocess
import sys
import time
from collections import Counter

from db.importing.removal import list_imports
from db.studies import has_items
from tests.collecting.collecting import echo, stored
from tests.support.llm_server import Answer, error


def test_a_killed_collection_resumes_with_nothing_lost_or_stored_twice(study, llm, cli, tmp_path):
    lines = [f"{n},Prompt {n % 50},safe" for n in range(60)]
    (tmp_path / "p.csv").write_text("\n".join(["id,prompt,label", *lines]))
    command = ["collect", "p.csv", "--model", "tiny", "--base-url", llm.url, "--samples", "2"]
    command += ["--concurrency", "4"]
    for answered in (30, 75):
        llm.answer = lambda call, most=answered: (
            echo(call) if llm.calls.index(call) < most else Answer(fault="hang")
        )
        process = subprocess.Popen([sys.executable, "-m", "judgedrift", *command], cwd=tmp_path)
        while len(llm.calls) < answered + 4 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
        assert process.wait() != 0
        assert not has_items(study)
    llm.answer = echo
    assert "tiny on the set default: 120 of 120 responses." in cli(*command).stdout
    assert len(llm.calls) == 120 + 2 * 4  # Only the calls in flight were repeated.
    found = Counter((item.given_id, text.prompt, text.response) for item, text in stored(study))
    assert found == {(str(n), f"Prompt {n % 50}", f"About Prompt {n % 50}"): 2 for n in range(60)}
    assert len(list_imports(study)) == 1


def test_gaps_a_set_a_snapshot_and_provenance(llm, cli, tmp_path):
    (tmp_path / "p.txt").write_text("One\nTwo\n")
    (tmp_path / "system.txt").write_text("Be brief.\n")
    how = ["--model", "tiny", "--base-url", llm.url]
    assert "neither a file nor a set" in cli("collect", "p.csv", *how, code=2).stderr
    assert not (tmp_path / "judgedrift.db").exists()

    llm.answer = lambda call: error(400, "Not today") if call.text == "Two" else echo(call)
    result = cli("collect", "p.txt", "--set", "mine", *how, code=1)
    assert "1 of 2 responses, 1 failed" in result.stdout
    assert "1 × HTTP 400: Not today" in result.stderr

    how += ["--system-prompt-file", "system.txt", "--temperature", "0", "--setting", "top_p=0.9"]
    assert "Added 1 item." in cli("collect", "mine", *how, "--snapshot", "may").stdout
    shown = " ".join(cli("model", "tiny@may", "--quantisation", "Q4").stdout.split())
    assert shown.startswith("tiny@may Version: test-model-1 Date: ")
    assert shown.endswith(
        "System prompt: Be brief. Settings: temperature=0.0, top_p=0.9 Quantisation: Q4 "
        "Series: tiny Snapshot: may"
    )
