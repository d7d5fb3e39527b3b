"""Every setting of the learner, with its reason. `python -m benchmarks.ablation` tests them."""

from typing import NamedTuple


class Stage(NamedTuple):
    """How freely one fit may leave its prior. Spreads are standard deviations, in log-odds."""

    words: float
    """The spread of a typical message's score through its own features."""
    rarity: float
    """Rare features get more of that, by this power of their inverse document frequency."""
    trust: float
    """The spread of the factor on the prior's whole score."""
    directions: float
    """The factor on the spreads along the directions of unlabelled traffic."""
    margins: tuple[float, float]
    """How far past even odds ham and spam are pushed. Spam gets more, since evasion erodes it."""
    copies: float
    """The weight of harder copies: spam with words dropped or ham around it, ham with a number."""
    disguises: float
    """The factor on the starting weights of disguises that is added. Files have next to none."""
    anchors: int
    """How many of the starter's texts must keep their scores. Many light anchors hold a whole
    kind of text in place, where a few heavy ones would be learnt by heart."""
    anchor_weight: float
    spam_anchors: float
    """Their share for spam. Scams use the words of chat too, so full anchors would keep ham from
    being learnt. With none, ham labels on one kind of scam would release the others."""


# Imports and older labels are fitted seldom, and may be thousands of rows unlike the traffic.
OLDER = Stage(15.0, 0.0, 0.0, 0.0, (4.0, 7.0), 0.1, 8.0, 10_000, 0.15, 0.05)
RECENT = Stage(12.0, 0.5, 0.5, 1.0, (1.0, 3.0), 0.0, 0.0, 300, 0.1, 0.1)
# The older stage spreads scores about twice as wide as the starter, so they must move further.
RECENT_AFTER_OLDER = RECENT._replace(
    words=24.0, directions=2.0, margins=(4.0, 5.0), copies=0.1, spam_anchors=0.05
)
# So many of the older labels are anchors for the recent ones, each of this weight.
OLDER_ANCHORS, OLDER_ANCHOR_WEIGHT = 300, 0.02
# Labels of one class alone would move all the traffic. So while a class has under so many, the
# traffic that scores as that class is anchored, with up to this weight in all.
FEW_LABELS, TRAFFIC_WEIGHT = 4, 3.0
# An anchor counts as if it had scored only just rightly: any loss hurts, and a gain little.
ANCHOR_LOG_ODDS = 2.0

# The copies of ham count for this share, without anchors and with them: many anchors have numbers.
DECOY_SHARES = (0.25, 0.03)

# Spreads that both stages share. Those of the signals are in signals.py.
BIAS, DISGUISE = 1.5, 1.3
# A feature's variance grows with its naive Bayes log-ratio, from this floor (Wang and Manning,
# 2012). Evidence of ham is easy to fake, so it gets only this share.
LEAST_RATIO, HAM_SHARE = 0.1, 0.3

# The spreads along the directions of unlabelled traffic, where one label speaks for many messages.
TOPICS, ASSOCIATIONS, TOPIC_COUNT = 5.0, 10.0, 12
# They come from a sample of so many of the latest messages, once there are enough campaigns.
TRAFFIC_SAMPLE, TRAFFIC_SPAN, FEWEST_MESSAGES = 1_500, 20_000, 30

# At least so many of the newest labels are recent, and at most twice as many. Older ones pass on
# in steps of this size, so that their fit is seldom repeated.
RECENT_LABELS = 500
# A campaign counts by its newest labels only, or one flood would be most of the training set.
LABELS_PER_CAMPAIGN = 3
REPUTATION_LABELS = 20_000

# How far labels typically move the calibration: the slope, as a share of it, and the intercept.
ON_TRAFFIC, ON_FILES = (0.3, 1.0), (1.0, 5.0)
# Only the newest labels calibrate, so that it follows the traffic.
CALIBRATION_LABELS = 400
# The largest weight 1/chance, since a few heavy ones would decide the line alone.
HEAVIEST = 20.0
# The usual share of wrong labels, and the spread of its logarithm.
NOISE, NOISE_SPREAD = 0.005, 1.5
# Where spam abounds, costs alone would risk much of the ham on the word of a few labels. Per ham,
# blocking may put at stake this share of the cost of one missed spam: 0.35% of ham by default.
MOST_HAM_RISK = 0.07

# The guard. A label contradicts a score that was this sure of the other class.
CONFIDENT = 0.9
# A reviewer's run gains 1 for each contradiction and loses this for each agreement, so it grows
# only where over a quarter are contradicted. It is looked into from this length.
AGREEMENT, SHORTEST_RUN = 0.35, 2.9
# It may turn this share of the other class's messages unasked. Beyond that it must leave the
# typical one within so many log-odds, and it may never turn most of them.
HARMLESS, LARGEST_SHIFT, MOST = 0.05, 0.5, 0.5
FEWEST_WITNESSES = 10
# A label is worth a second look if everything else gives it less than this chance.
DOUBTFUL = 0.02
