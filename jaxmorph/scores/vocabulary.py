"""The words that score files, and the flags that describe them, are written in."""

from jaxmorph.io.tables.named import TOTALS

# `map` is the MAP tool's format, `mvr` that of the morphing vulnerability rank's code, `bob` that
# of Idiap's toolbox, and `nist` that of FATE MORPH's logs.
FORMATS = ("map", "mvr", "bob", "nist", "plain")

# What the empty cells at the end of a `map` line may stand for: attempts that failed, or none.
EMPTY_CELLS = ("failed", "absent")

# The kinds of score. An attack is a morph's. A mated score compares two bona fide photos of one
# person, and a non-mated score those of two. For a detector, a bona fide document counts as mated.
ATTACK = "attack"
MATED = "mated"
NON_MATED = "non-mated"
UNLABELLED = "unlabelled"
KINDS = (ATTACK, MATED, NON_MATED, UNLABELLED)

# The kind that each word in a column of labels means.
KINDS_BY_LABEL = {
    "attack": ATTACK,
    "morph": ATTACK,
    "morphed": ATTACK,
    "genuine": MATED,
    "bonafide": MATED,
    "bona fide": MATED,
    "bona-fide": MATED,
    "bona_fide": MATED,
    "real": MATED,
    "mated": MATED,
    "non-mated": NON_MATED,
    "impostor": NON_MATED,
}

# A row that has one of these where its picture's name belongs sums up the others.
STATISTICS = ("sum", "mean", "average", "avg", "median", "std", "min", "max", "count")
SUMMARIES = (*TOTALS, *STATISTICS, "threshold", "eer", "auc")


def _usual_spellings(words: tuple[str, ...]) -> frozenset[str]:
    spellings = set()
    for word in words:
        for cased in (word.lower(), word.upper(), word.title()):
            spellings |= {cased, f"{cased}:", f"{cased} "}
    return frozenset(spellings)


# They are spelt out, so that millions of names can be looked up without cleaning each.
TOTAL_SPELLINGS = _usual_spellings(TOTALS)
SUMMARY_SPELLINGS = _usual_spellings(SUMMARIES)
