"""Every number that the tracker uses. Users set `max_gap` and `agility`; `docs/benchmarks.md` measures the rest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    """Times are in seconds, distances in sides of the face, and costs add like negative log odds."""

    max_gap: float = 3.0
    """How long a face may be out of sight within one track."""
    agility: float = 1.0
    """How abruptly faces move, relative to walking."""

    # Observations
    edge_margin: float = 1.5
    """A face is at the frame's edge if its box, grown by this factor, crosses it."""
    hidden_discount: float = 1.5
    """The reliability lost for each share of the face that is hidden: half a face looks like no whole one."""
    least_visibility: float = 0.2
    """The share of its reliability that a face keeps, however hidden."""
    fragment_hidden: float = 0.25
    fragment_reliability: float = 0.2
    """A face that is more hidden and less reliable than these two is a fragment."""
    fragment_reach: float = 1.5
    """A fragment this near to a tracked one starts no track: one face may show on both sides of a post."""
    least_evidence: float = 0.1
    reliable_evidence: float = 3.5
    """A detection's evidence is the first, plus the second times its squared reliability. More confirms tracks
    sooner, false ones too."""
    given_confidence: float = 0.5
    """The confidence from which a user's own detection is taken on trust."""
    weak_given_evidence: float = 0.35
    """The evidence of a weaker one in which the ranker is certain of a face."""
    given_fragment_evidence: float = 0.5
    """One glimpse of a fragment is most often the edge of someone who is already tracked."""

    # Motion
    velocity_memory: float = 1.0
    """After this long a velocity is mostly forgotten, so that a hidden face is not flung across the frame."""
    speed: tuple[float, float, float] = (2.2, 1.1, 0.45)
    """The usual speed of a walker's face: sideways, upwards, and of its log size."""
    first_speed: float = 2.0
    """A new track may be this many times as fast."""
    jitter: float = 0.08
    """The detector's error and a head's bobbing."""
    hidden_jitter: float = 6.0
    """How many times that is added for each share of the face that is hidden: half a face's box is off its centre."""
    motion_tail: float = 5.0
    motion_weight: float = 3.5
    """A move costs weight × log(1 + squared deviations / tail). These tails are heavy, as people turn and stop."""
    usual_spread: float = 0.04
    """The variance of a prediction that adds no cost. A vaguer one fits more faces, and so proves less."""

    # Appearance
    appearance_memory: float = 0.95
    """The share of a track's mean appearance that each observation keeps."""
    first_self_similarity: float = 0.75
    self_similarity_rate: float = 0.5
    """A track's cosine from one observation to the next starts at the first, and is averaged at the second."""
    same_appearance: float = 0.5
    """The cosine above which two appearances speak for one person. Strangers have about 0.3."""
    stale_similarity: float = 0.4
    neutral_self_similarity: float = 0.77
    """The cosine expected of a match is the first, plus a fresh track's self-similarity less the second."""
    fresh_for: float = 0.1
    freshness_decay: float = 0.5
    """For the first, a face looks just as it did. Over the second, it comes to look only like the same person."""
    appearance_weight: float = 7.0
    reliable_appearance_weight: float = 45.0
    """The cost of a unit of cosine: the first, plus the second times the squared reliability and freshness."""
    appearance_bonus: float = 4.0
    """The most that likeness takes off a cost. More lets a lookalike steal a track from afar."""

    # Matching
    follow_for: float = 0.55
    """How long a missed face is still looked for, and matched frame by frame. After that it must be rejoined."""
    match_limit: float = 6.0
    """The highest cost of a match. More breaks fewer tracks, and passes more of them to a neighbour."""
    weak_match_limit: float = 4.0
    """Likewise for a detection that is too weak to start a track."""
    missed_cost: float = 1.5
    """Added for a track that was not seen last time. If it fails to match, it can still be rejoined."""

    # Rejoining
    unexplained_move: float = 8.0
    """The cost of a move that motion cannot explain, such as one across a cut."""
    candidate_limit: float = 16.0
    """A lost track whose return costs more is no candidate, however alike."""
    edge_cost: float = 2.5
    """Added for a track that was last seen at the edge, as that person has probably left."""
    receding_cost: float = 5.0
    receding_allowance: float = 0.25
    """The cost of each unit of log size lost beyond the allowance: a face is seen as it comes, seldom as it goes."""
    identity_weight: float = 6.0
    reliable_identity_weight: float = 14.0
    """The cost of a unit of cosine between mean appearances: the first, plus the second times the reliability."""
    rejoin_after: float = 0.15
    """A track is rejoined no sooner, so that more than one frame speaks."""
    rejoin_wait: float = 0.45
    """A track that may yet be rejoined is announced no sooner."""
    rejoin_limit: float = 4.0
    """The highest cost of a rejoin. More gives fewer surplus shots, and loses more people."""
    rejoin_lead: float = 1.5
    """A rejoin needs this much of a lead over the next candidate."""
    glimpse: float = 0.25
    glimpse_bonus: float = 6.0
    """A track this brief, just where and when another ended, is that face on its way out, whatever it looks like."""

    # Static faces
    still_distance: float = 0.4
    """A face that stays this near to where it was first seen has not moved. Half hiding it shifts it nearly as far."""
    static_after: float = 10.0
    from_the_start: float = 1.0
    """A face is static if it keeps still for the first, or shows within the second of the stream's start."""
    static_distance: float = 0.2
    static_similarity: float = 0.75
    """A still face this near to a static one, and this alike, is that one again."""
    static_faces: int = 64
    """How many are remembered."""
