import pytest

from tests.inputs.test_containers import read, text_of

SPOKEN = "The well-known skipper sailed out & came back."
SUBTITLES = {
    "a.srt": "1\r\n00:00:01,000 --> 00:00:02,000\r\nThe well-\r\nknown <i>skipper</i>\r\n\r\n"
    "2\r\n00:00:02,000 --> 00:00:03,000\r\n{\\an8}sailed out & came back.",
    "no-gaps.srt": "1\n00:00:01,000 --> 00:00:02,000\nThe well-known skipper\n"
    "2\n00:00:02,000 --> 00:00:03,000\nsailed out & came back.\n",
    "rolling.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000 align:start\n<v A>The well-known skipper\n\n"
    "00:02.000 --> 00:03.000\nThe well-known skipper\nsailed<00:02.500> out &amp; came back.\n",
    "a.sbv": "0:00:01.000,0:00:02.000\nThe well-known skipper sailed out & came back.\n",
    "a.ass": "[Script Info]\n\n[Events]\n"
    "Dialogue: 0,0:00:01.00,0:00:02.00,A,,0,0,0,,The well-known skipper\\Nsailed out & came back.",
}


@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_are_read_as_running_text(name):
    assert text_of(name, SUBTITLES[name]) == SPOKEN


def test_latex_is_written_out_as_markdown():
    source = r"""\documentclass{article}\usepackage{x}
\begin{document}
\subsection*{On tides}\label{sec:a}
It's \emph{not} ``one'' ebb~\cite[p.~3]{a}---the caf\'e is % a comment
5\% \textbf{full \& wet}, and 1 < 2.

\begin{enumerate}[a)]
\item Spring
\item Neap
\end{enumerate}
\begin{verbatim}
a = {b} % c
\end{verbatim}
\end{document}"""
    assert text_of("a.tex", source) == (
        '## On tides\n\nIt\'s *not* "one" ebb\u2014the caf\xe9 is 5% **full & wet**, and 1 < 2.\n\n'
        "1. Spring\n2. Neap\n\n```\na = {b} % c\n```"
    )


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.srt", SUBTITLES["no-gaps.srt"]), ("a.tex", "\\documentclass{a}\\begin{document}Hello.")],
)
def test_the_source_is_scored_too_since_a_model_may_have_written_it(name, source):
    assert read(name, source)[0].renderings[0].text == source
    (as_text,) = read("a.txt", source)
    assert (as_text.text, as_text.renderings[0].text) == (source, text_of(name, source))
    assert read(name, source, input_format="text")[0].renderings == ()
