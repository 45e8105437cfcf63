"""Reasoning that a server has left inside the text of a reply."""

import re

# The tags of vLLM's reasoning parsers, as patterns for the opening and the closing one.
_THINK = r"(?:\w++[:|])?think(?:ing|_fast|_faster)?+(?::\w++)?+"  # Seed, MiniMax, K2, Hunyuan
_TAGS = (
    (rf"<{_THINK}>", rf"</{_THINK}>"),
    (r"<\|channel>(?:thought\n)?", r"<channel\|>"),  # Gemma 4
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>"),
    (r"<\|open\|> ?think ?<\|sep\|>", r"<\|close\|> ?think ?<\|sep\|>"),  # Kimi K3
)
# These close nothing unless the text has opened them, or do not start with "<".
_OTHER_TAGS = (
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi VL
    (r"(?:<\|message_model\|>)?<\|content_thinking\|>", r"<\|end_message\|>"),  # Inkling
    (r"(?:<\|start\|>assistant\s*+)?to=self<\|message\|>", r"<\|eom\|>"),  # Muse
    (r"Here(?:'s| is) my thought process:", r"Here(?:'s| is) my response:"),  # Granite
)
_OPENING, _CLOSING = map("|".join, zip(*_TAGS, *_OTHER_TAGS, strict=True))
_ANGLED_CLOSING_TAG = re.compile("|".join(closing for _, closing in _TAGS))
_OPENING_TAG = re.compile(_OPENING)
_THOUGHT = re.compile(rf"(?:{_OPENING})(.*?)(?:{_CLOSING}|\Z)", re.DOTALL)
# Not one that a sentence mentions.
_LONE_CLOSING_TAG = re.compile(rf"(?:{_ANGLED_CLOSING_TAG.pattern}|\[/THINK\])(?![ `'\",.)])")
# gpt-oss writes messages on channels, of which only `final` is the answer.
_CHANNEL_START = re.compile(r"\s*+(?:<\|start\|>[^<]*+)?<\|channel\|>")
_CHANNEL = re.compile(r"<\|channel\|>(\w*+).{0,200}?<\|message\|>")
_MESSAGE_END = re.compile(r"<\|(?:end|return|call|start)\|>")
_BARE_ANALYSIS, _BARE_FINAL = "analysis", "assistantfinal"  # with its special tokens skipped
_ANY_START = re.compile(rf"\s*+(?:{_OPENING})|{_CHANNEL_START.pattern}|{_BARE_ANALYSIS}")


def may_hold_reasoning(text: str) -> bool:
    """Quick, since a search for one character is, and most texts have no bracket."""
    if _ANY_START.match(text) or ("]" in text and "THINK]" in text):
        return True
    return "<" in text and ("/" in text or "|" in text) and bool(_ANGLED_CLOSING_TAG.search(text))


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning, and the answer."""
    if not may_hold_reasoning(text):
        return "", text
    thoughts, answers = _in_channels(text) or _in_tags(text)
    reasoning = _paragraphs(thoughts)
    return (reasoning, _paragraphs(answers)) if reasoning else ("", text)


def _paragraphs(pieces: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, pieces)))


def _in_tags(text: str) -> tuple[list[str], list[str]]:
    tagged = text.lstrip()
    if not _OPENING_TAG.match(tagged):
        # Some chat templates put the opening tag in the prompt.
        closing = _LONE_CLOSING_TAG.search(text)
        if not closing or _OPENING_TAG.search(text, 0, closing.start()):
            return [], [text]
        tagged = f"<think>{text}"
    pieces = _THOUGHT.split(tagged)
    return pieces[1::2], pieces[::2]


def _in_channels(text: str) -> tuple[list[str], list[str]] | None:
    if text.startswith(_BARE_ANALYSIS) and _BARE_FINAL in text:
        thought, _, answer = text.removeprefix(_BARE_ANALYSIS).partition(_BARE_FINAL)
        return [thought], [answer]
    if not _CHANNEL_START.match(text):
        return None
    thoughts: list[str] = []
    answers: list[str] = []
    pieces = _CHANNEL.split(text)
    for channel, message in zip(pieces[1::2], pieces[2::2], strict=True):
        written = _MESSAGE_END.split(message)
        kept = answers if channel == "final" else thoughts
        kept += [piece for piece in written if piece != "assistant"]
    return thoughts, answers
