"""What is known of Illumina's arrays: how to tell them apart, and where their public files are."""

import re
from collections.abc import Sequence
from pathlib import Path

from epiloom.errors import InputError

BUILDS = {"hg18": "hg18", "hg19": "hg19", "grch37": "hg19", "hg38": "hg38", "grch38": "hg38"}
ILLUMINA = "https://webdata.illumina.com/downloads/productfiles"
ZHOU = "https://github.com/zhou-lab/InfiniumAnnotationData/raw/175566c157b8cb902ba6d9d7525547fca41adbe5/Anno"
# Illumina's own manifests of the later arrays, and the Zhou lab's current ones, are for hg38 alone.
HG19_MANIFESTS = {
    "HM450": f"{ILLUMINA}/humanmethylation450/humanmethylation450_15017482_v1-2.csv",
    "EPIC": f"{ILLUMINA}/methylationEPIC/infinium-methylationepic-v-1-0-b5-manifest-file-csv.zip",
}
REPLICATE = r"_[TB][CO][12]\d+$"  # strand, conversion, design type and replicate number
NOT_CPG = r"^(rs\d|ch\.|nv[-.]|ctl_)"
WHOLE = range(100_000, 1_200_000)  # rows of a whole array, however it was filtered

# Probes spread over the genome, with their 1-based positions in hg19 and hg38.
KNOWN_PROBES = {
    "cg00000029": {"hg19": 53468112, "hg38": 53434200},
    "cg00000109": {"hg19": 171916037, "hg38": 172198247},
    "cg00000165": {"hg19": 91194674, "hg38": 90729117},
    "cg00000236": {"hg19": 42263294, "hg38": 42405776},
    "cg02494582": {"hg19": 128061835, "hg38": 126373266},
    "cg05462819": {"hg19": 125933319, "hg38": 126063424},
    "cg08585380": {"hg19": 86388840, "hg38": 85679122},
    "cg11946769": {"hg19": 48343235, "hg38": 48301745},
    "cg15208267": {"hg19": 119760467, "hg38": 118839312},
    "cg18747408": {"hg19": 130841097, "hg38": 129042833},
    "cg22515201": {"hg19": 38577827, "hg38": 38181820},
    "cg26118131": {"hg19": 117947214, "hg38": 118076499},
}
NOT_ON_450K = [
    "cg00000103", "cg02232166", "cg04461205", "cg06635915", "cg08828389", "cg10985630",
    "cg13157328", "cg15353875", "cg17521892", "cg20170309", "cg22836727", "cg25503505",
]  # fmt: skip


def recognise(first_probes: Sequence[str], rows: int) -> str | None:
    """The likeliest array, from the form of the names and about how many there are. Ingest checks it."""
    if not any(re.match(r"cg\d{8}(_|$)", probe) for probe in first_probes):
        return None
    if any(re.search(REPLICATE, probe) for probe in first_probes):
        return "MSA" if WHOLE.start <= rows < 400_000 else "EPICv2"
    return "EPIC" if rows > 560_000 or not set(NOT_ON_450K).isdisjoint(first_probes) else "HM450"


def public_manifest(array: str, genome: str) -> str:
    if genome == "hg38":
        return f"{ZHOU}/{array}/{array}.hg38.manifest.gencode.v41.tsv.gz"
    if genome == "hg19" and array in HG19_MANIFESTS:
        return HG19_MANIFESTS[array]
    raise InputError(f"There is no public {array} manifest for {genome}. Give --genome hg38, or your own --manifest.")


def public_mask(array: str) -> str:
    """It names probes, so it serves any build."""
    return f"{ZHOU}/{array}/{array}.hg38.mask.tsv.gz"


def check_named_build(path: Path, genome: str, remarks: str = "") -> None:
    """Refuse a file whose remarks, or else whose name, speak of another build and not of this one."""
    for text, where in ((remarks, "header"), (path.name, "name")):
        words = re.findall("|".join([*BUILDS, "lift37"]), text.lower())
        if builds := {BUILDS.get(word, "hg19") for word in words}:
            if genome in BUILDS and genome not in builds:
                raise InputError(
                    f"{path.name} is for {' or '.join(sorted(builds))}, says its {where}, but --genome is {genome}. "
                    "All positions must be in one build."
                )
            return
