"""What marking must remember of one completion."""

from collections import deque

from wmk.core.errors import WmkError
from wmk.schemes.base import Scheme
from wmk.schemes.watermark import Watermark, keyed_scheme

Context = tuple[int, ...]


class MarkingState:
    """Its latest tokens, and the contexts that it has used."""

    def __init__(self, watermark: Watermark) -> None:
        self.scheme: Scheme = keyed_scheme(watermark)
        if not self.scheme.can_embed:
            raise WmkError(f"the scheme {watermark.scheme} can only detect, since it has no embed")
        zeros = (0,) * self.scheme.context_tokens
        self.context: Context = zeros if self.scheme.marks_from_start else ()
        self._recent: deque[Context] = deque()
        self._uses: dict[Context, int] = {}

    @property
    def is_marked_next(self) -> bool:
        """A repeated context would favour the same token again, and make the model loop."""
        return len(self.context) == self.scheme.context_tokens and self.context not in self._uses

    def advance(self, token: int) -> None:
        self._recent.append(self.context)
        self._uses[self.context] = self._uses.get(self.context, 0) + 1
        if len(self._recent) > self.scheme.remembered_contexts:
            oldest = self._recent.popleft()
            if (uses := self._uses.pop(oldest)) > 1:
                self._uses[oldest] = uses - 1
        full = len(self.context) == self.scheme.context_tokens
        self.context = (*self.context, token)[full:]
