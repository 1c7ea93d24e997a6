"""What is known of Illumina's arrays: how to tell them apart, and where their public files are."""

import re
from collections.abc import Sequence
from pathlib import Path

from epiloom.errors import InputError

BUILDS = {"hg18": "hg18", "hg19": "hg19", "grch37": "hg19", "hg38": "hg38", "grch38": "hg38"}
ILLUMINA = "https://webdata.illumina.com/downloads/productfiles"
ORDERING = "https://github.com/zhou-lab/InfiniumAnnotation/raw/0207c95b820e5a9ed5d1b1b532b7d26d658e7c9b"
ZHOU = "https://github.com/zhou-lab/InfiniumAnnotationData/raw/175566c157b8cb902ba6d9d7525547fca41adbe5/Anno"
ZHOU_V1 = "https://github.com/zhou-lab/InfiniumAnnotationV1/raw/main/Anno"
MANIFESTS = {
    **{
        (array, "hg38"): f"{ZHOU}/{array}/{array}.hg38.manifest.gencode.v41.tsv.gz"
        for array in ("HM450", "EPIC", "EPICv2", "MSA")
    },
    ("HM450", "hg19"): f"{ILLUMINA}/humanmethylation450/humanmethylation450_15017482_v1-2.csv",
    ("EPIC", "hg19"): f"{ILLUMINA}/methylationEPIC/infinium-methylationepic-v-1-0-b5-manifest-file-csv.zip",
    ("EPICv2", "hg19"): f"{ZHOU_V1}/EPICv2/EPICv2.hg19.manifest.gencode.v26lift37.tsv.gz",
    ("MM285", "mm10"): f"{ZHOU_V1}/MM285/MM285.mm10.manifest.tsv.gz",
}
# From the SHA256SUMS of each array's folder at the commit of ORDERING.
CHECKSUMS = {
    "HM450.ordering.tsv.gz": "e659fe9983df66a20eacff97b98dd08e225963cead5d512d11d6c38a7e9136f6",
    "EPIC.ordering.tsv.gz": "e54769206e73cd5e7b320b0e0a1cbef946217ebb1e41ac9046ddf57ef140de7f",
    "MSA.ordering.tsv.gz": "ba15c89211371eb98fe01fa36bc585ca0c51070b747652acd320f80d09fcf76a",
}
ISLANDS = "https://hgdownload.soe.ucsc.edu/goldenPath/{}/database/cpgIslandExt.txt.gz"
# What names a build in a file's name or header. An accession of chromosome 1 does so by its version.
NAMED_BUILDS = BUILDS | {"mm9": "mm9", "mm10": "mm10", "grcm38": "mm10", "mm39": "mm39", "grcm39": "mm39"}
NAMED_BUILDS |= {"chm13": "chm13", "nc_000001.10": "hg19", "nc_000001.11": "hg38"}
MOUSE = ("mm9", "mm10", "mm39")
FIRST_MOUSE_PROBE = "cg28"  # the human arrays' numbers lie below
EPIC_ROWS = 890_000  # more than EPIC v1's 866,000 can seem from an estimate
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


def recognise(
    first_probes: Sequence[str], rows: int, genome: str = "", manifest: tuple[Sequence[str], int] = ((), 0)
) -> str | None:
    """The likeliest array, from the form of the names and about how many there are. Ingest checks it.

    `manifest` gives the same two for the user's own, which may keep the suffixes and rows that the data has lost.
    """
    cpgs = [probe for probe in first_probes if re.match(r"cg\d{8}(_|$)", probe)]
    if not cpgs:
        return None
    suffixed, listed_suffixed = (any(re.search(REPLICATE, name) for name in names) for names in (cpgs, manifest[0]))
    mouse_names = sum(probe >= FIRST_MOUSE_PROBE for probe in cpgs) > len(cpgs) / 2
    if build_of(genome) in MOUSE:
        return "MM285" if mouse_names or suffixed else None
    rows = max(rows, manifest[1]) if listed_suffixed or manifest[1] > EPIC_ROWS else rows
    if suffixed and mouse_names and rows in range(WHOLE.start, 400_000):
        return "MM285"
    if suffixed or listed_suffixed:
        return "MSA" if rows in range(WHOLE.start if suffixed else 250_000, 400_000) else "EPICv2"
    if rows > EPIC_ROWS:
        return "EPICv2"
    return "EPIC" if rows > 560_000 or not set(NOT_ON_450K).isdisjoint(first_probes) else "HM450"


def build_of(genome: str) -> str | None:
    return NAMED_BUILDS.get(genome.lower())


def public_manifest(array: str, genome: str) -> str:
    if address := MANIFESTS.get((array, build_of(genome) or "")):
        return address
    builds = " or ".join(build for each, build in MANIFESTS if each == array)
    raise InputError(
        f"There is no public {array} manifest for {genome}. Give --genome {builds}, or your own --manifest."
    )


def public_islands(genome: str) -> str | None:
    """UCSC's CpG islands."""
    return ISLANDS.format(build) if (build := build_of(genome)) and build != "chm13" else None


def public_mask(array: str) -> str:
    """It names probes, so it serves any build."""
    return f"{ZHOU}/{array}/{array}.{'mm10' if array == 'MM285' else 'hg38'}.mask.tsv.gz"


def public_addresses(array: str) -> str:
    """Which beads of an IDAT file belong to each probe."""
    return f"{ORDERING}/{array}/{array}.ordering.tsv.gz"


def check_named_build(path: Path, genome: str, remarks: str = "") -> None:
    """Refuse a file whose remarks, or else whose name, speak of another build and not of this one."""
    word = "|".join(map(re.escape, NAMED_BUILDS))
    for text, where in ((remarks.lower(), "header"), (path.name.lower(), "name")):
        text = text.replace("lift37", " lifted to hg19 ")
        # A file that was moved between builds names both: "mapped to GRCh37", "hg38ToHg19".
        moved = rf"(?:mapped|lift(?:ed)?(?:.?over)?)[\W_]*(?:on)?to|(?:{word})[\W_]*(?:to|2)"
        target = re.findall(rf"(?:{moved})[\W_]*({word})", text)
        if builds := {NAMED_BUILDS[each] for each in target or re.findall(rf"(?:(?<![a-z])|(?!mm))({word})", text)}:
            if build_of(genome) and build_of(genome) not in builds:
                raise InputError(
                    f"{path.name} is for {' or '.join(sorted(builds))}, says its {where}, but --genome is {genome}. "
                    "All positions must be in one build."
                )
            return
