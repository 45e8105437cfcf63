from tests.support import MARKED, UNMARKED

TEXTS = [row["text"] for row in (*MARKED, *UNMARKED)]
REPLY = (
    "The harbour light was built in 1871, after two colliers ran aground in one winter. Its keeper "
    "lived in the tower with his family, and rowed to town for supplies each week. The lamp is "
    "visible from twelve miles out on a clear night. The council took it over when the last keeper "
    "retired, and it now runs on a timer. Visitors can climb the stairs on summer weekends, though "
    "the gallery stays closed in high winds. Tickets cost $4 and children go free."
)


def call(text, prompt="Tell me about it.", **fields):
    request = {"messages": [{"role": "user", "content": prompt}]}
    response = {"choices": [{"message": {"role": "assistant", "content": text}}]}
    return {"request": request, "response": response, **fields}


def changes(match):
    return [(change["kind"], change["logged"], change["suspect"]) for change in match["changes"]]
