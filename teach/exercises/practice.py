"""Questions without end, with more of them on what went wrong."""

from collections.abc import Sequence

from ..progress import Progress
from ..question import Question
from .dice import Dice
from .topics import TOPICS


def next_question(topics: Sequence[str], progress: Progress, seed: str) -> tuple[str, Question]:
    """With its topic. Each recent miss makes a topic likelier, and so does never having tried it."""
    dice = Dice(seed)
    weights = {topic: 1 + 2 * progress.tries.get(topic, [False]).count(False) for topic in topics}
    topic = dice.pick([topic for topic, weight in weights.items() for _ in range(weight)])
    return topic, dice.pick(TOPICS[topic].kinds)(dice)
