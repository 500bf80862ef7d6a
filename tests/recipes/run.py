"""Runs the manual's recipes against the real libraries, a scripted model and a real server, and checks each call.

    python -m tests.recipes.run FOLDER [TITLE...]

FOLDER has an environment with each recipe's packages, named after the first word of its title, in lower case.
"""

import re
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.recipes import scripted_models
from tests.recipes.manual import ADDRESS, COMMON_START, GEMINI_LIVE, RECIPES
from tests.support.judge import ScriptedJudge
from tests.support.server import Server
from tests.support.waiting import until

WANTED = [
    ("USER", "I was charged twice.", None, None),
    ("ASSISTANT", "Which order?", None, None),
    ("USER", "It is order 17.", None, None),
    ("TOOL", "refunded", "refund", '{"order":"17"}'),
    ("ASSISTANT", "Done.", None, None),
]
PIPECAT = "Pipecat realtime"
WITHOUT_TOOL_SPAN = """
async def run_refund(call):
    await call.result_callback(refund(**call.arguments))
"""


def pipecat_variants():
    """The recipe with the changes that the manual says it allows."""
    recipe = RECIPES[PIPECAT]
    gemini = (
        re.sub(r"model = OpenAIRealtimeLLMService\(.*", "model = make_model()", recipe["python"]) + f"\n{GEMINI_LIVE}"
    )
    programs = {
        "Pipecat realtime, no tool span": recipe["python"] + WITHOUT_TOOL_SPAN,
        "Pipecat Gemini Live": gemini,
        "Pipecat Gemini Live, no tool span": gemini + WITHOUT_TOOL_SPAN,
    }
    return {title: recipe | {"python": program} for title, program in programs.items()}


ALL_RECIPES = RECIPES | pipecat_variants()


def environment(recipe, home):
    models = scripted_models.text_models()
    return dict(re.findall(r"^export (\w+)=(\S+)", recipe["sh"], re.MULTILINE)) | {
        "HOME": home,
        "OPENAI_BASE_URL": f"{models}/v1",
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), models),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), "unused"),
        "REALTIME_URL": scripted_models.realtime_model(),
        "AWS_EC2_METADATA_DISABLED": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LANGSMITH_TRACING": "false",
        **dict.fromkeys(("DO_NOT_TRACK", "HF_HUB_OFFLINE"), "1"),
        # Whatever else a library would fetch or report goes to the scripted server, which refuses it.
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), models),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1"),
    }


def check(server, title, environments, scratch):
    recipe, wanted = ALL_RECIPES[title], WANTED
    variables = environment(recipe, scratch)
    program = f"{COMMON_START.replace(ADDRESS, server.url)}\n{recipe['python']}\nprint('\\ncall_id', call_id)\n"
    if "Gemini Live" in title:
        address, certificate = scripted_models.gemini_live_model(scratch)
        variables |= {"GOOGLE_GEMINI_BASE_URL": address, "SSL_CERT_FILE": str(certificate)}
    if title.startswith("Pipecat"):
        program += Path(__file__).with_name("realtime_caller.py").read_text()
    if title.startswith(PIPECAT):
        wanted = [("ASSISTANT", scripted_models.GREETING, None, None), *WANTED]
    (file := Path(scratch, "recipe.py")).write_text(program)
    python = Path(environments, title.split()[0].lower(), "bin/python")
    done = subprocess.run([python, file], env=variables, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr[-3_000:]
    id = re.search(r"^call_id (\S+)", done.stdout, re.MULTILINE)[1]
    until(lambda: server.session(id).get("status") not in (None, "OPEN", "PENDING"))
    call = server.session(id)
    turns = [(t["role"], t["text"], t["toolName"] or None, t["toolArguments"] or None) for t in call["transcript"]]
    wrapped = ('{"result":"refunded"}', '{"value":"refunded"}')  # by ADK, and by Pipecat for Gemini
    turns = [(role, "refunded" if text in wrapped else text, *rest) for role, text, *rest in turns]
    found = (call["status"], call["agent"]["id"], [goal["name"] for goal in call["goals"]], turns)
    assert found == ("JUDGED", "support", ["refund"], wanted), (found, call["contentHint"], done.stderr[-1_500:])


def main(environments, *titles):
    failed = False
    with tempfile.TemporaryDirectory() as scratch, closing(ScriptedJudge()) as judge:
        server = Server(Path(scratch), judge=judge, AFTERCALL_IDLE_SECONDS=6).start()
        try:
            for title in titles or ALL_RECIPES:
                try:
                    check(server, title, environments, scratch)
                    print(f"right  {title}", flush=True)
                except AssertionError as error:
                    print(f"WRONG  {title}: {error}", flush=True)
                    failed = True
        finally:
            server.kill()
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
