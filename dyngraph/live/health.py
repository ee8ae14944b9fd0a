"""Notice when more than a few events are being set aside."""

import logging
import time
from collections import deque

# Dead letters are reported once they are at least this share of the messages, and at least this many.
MIN_SHARE, MIN_COUNT = 0.05, 3
# A message is recent if it is among the last 1,000, and came in the last 300 seconds.
RECENT_MESSAGES, RECENT_SECONDS = 1000, 300


class DeadLetterShare:
    """One thread at a time adds. Any may read."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, int, int]] = deque()  # when, messages, and dead letters
        self._n_recent = self._n_recent_letters = self._n_messages = self._n_letters = 0
        self._reason = ""
        self.trouble: str | None = None

    def add(self, n_accepted: int = 0, reasons: list[str] | None = None) -> None:
        """With nothing, it only lets time pass."""
        now, n_letters = time.monotonic(), len(reasons or ())
        if n_messages := n_accepted + n_letters:
            self._recent.append((now, n_messages, n_letters))
            self._n_recent, self._n_recent_letters = self._n_recent + n_messages, self._n_recent_letters + n_letters
            self._n_messages, self._n_letters = self._n_messages + n_messages, self._n_letters + n_letters
            self._reason = reasons[-1] if reasons else self._reason
        while self._recent and (
            self._recent[0][0] < now - RECENT_SECONDS or self._n_recent - self._recent[0][1] >= RECENT_MESSAGES
        ):
            _, n_messages, n_letters = self._recent.popleft()
            self._n_recent, self._n_recent_letters = self._n_recent - n_messages, self._n_recent_letters - n_letters
        before, self.trouble = self.trouble, self._warning("Setting aside", self._n_recent_letters, self._n_recent)
        if bool(before) != bool(self.trouble):
            logging.getLogger("dyngraph").warning(self.trouble or "Few events are set aside now")

    @property
    def in_all(self) -> str | None:
        """As ``trouble``, but of all messages since the start."""
        return self._warning("Set aside", self._n_letters, self._n_messages)

    def _warning(self, verb: str, n_letters: int, n_messages: int) -> str | None:
        if n_letters < max(MIN_COUNT, MIN_SHARE * n_messages):
            return None
        return f"{verb} {n_letters:,} of the last {n_messages:,} messages; of the latest, {self._reason}"
