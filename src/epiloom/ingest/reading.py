"""What the cohort's record says of how its per-sample files were read."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from epiloom.ingest.cohort import Cohort, LeftOut
from epiloom.readers.stored import About

MIN_READS = 100  # on a spike-in, for a rate that can tell 99% from 95%


def note_reading(abouts: Sequence[About], context: str, cohort: Cohort) -> None:
    if context != "CG":
        cohort.facts["context"] = f"{context}: wherever results say CpG, they mean one cytosine in this context"
    for name, count in sorted(sum((Counter(about.dropped) for about in abouts), Counter()).items()):
        reason = f"{name}, where the run takes 5mC at {context}"
        cohort.left_out.append(LeftOut(what="rows of the samples' files", reason=reason, count=count))
    if shifted := sum(about.shift for about in abouts):
        cohort.facts["positions"] = f"counted from 0 in {shifted:,} files, as the genome's first CpGs show"
    _note_spike_ins(abouts, cohort)


def _note_spike_ins(abouts: Sequence[About], cohort: Cohort) -> None:
    """Lambda is unmethylated. pUC19 is too in some kits, and in others is methylated at every CpG."""

    def methylated(kind: str) -> dict[str, float]:
        counts = {about.sample: about.spike_ins.get(kind, (0, 0)) for about in abouts}
        return {sample: part / whole for sample, (part, whole) in counts.items() if whole >= MIN_READS}

    shares, kind, plasmid = methylated("lambda"), "lambda", methylated("pUC19")
    if plasmid and median(plasmid.values()) > 0.5:
        cohort.measured["methylated_control"] = plasmid
    elif not shares:
        shares, kind = plasmid, "pUC19"
    if shares:
        rates = cohort.measured["conversion"] = {sample: 1 - share for sample, share in shares.items()}
        cohort.facts["conversion"] = f"{min(rates.values()):.1%} to {max(rates.values()):.1%}, measured on {kind}"
