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
    least_evidence: float = 0.2
    reliable_evidence: float = 3.5
    """A detection's evidence is the first, plus the second times its squared reliability. More confirms tracks
    sooner, false ones too."""
    sparse_evidence: float = 4.0
    """Where frames are far apart, each stands for several, and its evidence counts up to this many times."""
    evidence_interval: float = 0.1
    """The time between frames that one observation stands for."""
    counted_evidence: float = 0.5
    """A track that ends unconfirmed with this much may have been someone, and is counted."""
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

    # Identity. Odds are logarithms, on the scale that the recogniser's entry in the manifest gives them.
    verify_after_gap: float = 0.25
    verify_after_drop: float = 0.16
    """A track is in doubt after the first without a face. It is embedded then, and if its self-similarity drops by
    the second."""
    steady_reliability: float = 0.25
    """Between faces less reliable than this, a drop says nothing."""
    verify_gain: float = 0.15
    verify_every: float = 2.0
    """It is also embedded when its face is more reliable by the first, and at intervals of the second."""
    single_face_cost: float = 0.5
    """Taken off the odds by one face of a track, against those by its mean."""
    needed_odds: float = -3.0
    reliable_needed_odds: float = 7.0
    """The odds that join two faces: the first, plus the second times the lower reliability. More merges fewer people,
    and gives more surplus shots."""
    lost_needed_odds: float = 4.0
    """After a gap longer than `follow_for`, they are at least this times log(1 + its seconds), however poor the faces:
    others have had time to come, and when unsure, both are kept."""
    spare_in_doubt: float = 0.3
    spare_to_continue: float = -1.2
    """A track in doubt goes on with the first to spare, and any other with the second."""
    spare_to_rejoin_young: float = 1.5
    """With less to spare, a rejoin waits until `rejoin_wait` for a better face."""
    stranger_odds: float = -3.5
    """Below these, a finalist is someone else, though nothing on the way said so."""
    identity_bonus: float = 4.0
    """The most that identity takes off the cost of a match."""

    # Matching
    jump: float = 1.0
    """The time that is taken to have passed where the picture jumps, as in a time-lapse."""
    longest_break: float = 30.0
    """Time with no frame to look at is no absence, up to this much."""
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
    highest_absence_cost: float = 14.0
    """However unlikely a return is, enough likeness outweighs it."""
    absence_weight: float = 0.9
    """How much of that cost counts against the odds."""
    edge_cost: float = 6.5
    """Added for a track that was last seen at the edge, as that person has probably left."""
    receding_cost: float = 5.0
    receding_allowance: float = 0.25
    """The cost of each unit of log size lost beyond the allowance: a face is seen as it comes, seldom as it goes."""
    rejoin_wait: float = 1.0
    """How long a new track may take to show a face that says who it is. It is not announced while that is open."""
    rejoin_limit: float = 4.1
    """The highest cost of a rejoin. More gives fewer surplus shots, and loses more people."""
    rejoin_lead: float = 1.0
    """A rejoin needs this much of a lead over the next candidate."""
    glimpse: float = 0.25
    glimpse_bonus: float = 4.5
    """A track this brief, just where and when another ended, is that face on its way out, whatever it looks like."""

    # Static faces
    still_distance: float = 0.4
    """A face that stays this near to where it was first seen has not moved. Half hiding it shifts it nearly as far."""
    static_after: float = 10.0
    from_the_start: float = 2.0
    """A face is static if it keeps still for the first, or for the second if it shows within that of the start."""
    static_distance: float = 0.2
    static_similarity: float = 0.75
    """A still face this near to a static one, this alike in appearance, and the same by identity, is that one again."""
    static_faces: int = 64
    """How many are remembered."""
    spot_interval: float = 0.3
    """How often the spot of a static face is inspected."""
    spot_change: float = 14.0
    """The difference in brightness from which a part of a spot has changed."""
    bare_for: float = 1.0
    """A face is no picture once its spot has been bare and still for this long, with nothing in front of it."""
