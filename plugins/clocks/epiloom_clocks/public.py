"""The published clocks: where their weights are, whose they are, and what their files leave unsaid."""

from typing import NamedTuple

from epiloom import PublicFile

GITHUB = "https://raw.githubusercontent.com"
MEANS = "means"


class Published(NamedTuple):
    probes: int
    intercept: float
    transform: str


CLOCKS = {
    "horvath": Published(353, 0.695507258, "horvath"),
    "hannum": Published(71, 0, "none"),
    "phenoage": Published(513, 60.664, "none"),
    "skin-blood": Published(391, -0.447119319, "horvath"),
}


def _biolearn(name: str, sha256: str, credit: str, owner: str) -> PublicFile:
    return PublicFile(
        url=f"{GITHUB}/bio-learn/biolearn/180852e2bab473303cb85da627178b1695ee9d86/biolearn/data/{name}",
        sha256=sha256,
        credit=f"{credit}, as distributed with Biolearn",
        terms=f"the repository is BSD-3-Clause, but for commercial use it refers to {owner}.",
    )


FOUNDATION = "the Clock Foundation, or to UCLA for cosmetics and life insurance"
FILES = {
    "horvath": _biolearn(
        "Horvath1.csv",
        "c35043ada7c3daec3ed604cbd18aa5098e9ab4e63a6f585608c4fcc70bbad861",
        "the multi-tissue clock of Horvath (2013)",
        "the clock's author",
    ),
    "hannum": _biolearn(
        "Hannum.csv",
        "f37744fa9ea9a18ad419b7dcf02085f1a3ba7e97b6ea3caaf0c4337c7bd37a88",
        "the blood clock of Hannum et al. (2013)",
        "the clock's authors",
    ),
    "phenoage": _biolearn(
        "PhenoAge.csv",
        "a5a6b4e4f0f2e078c071e0234bc1db85734e1a6a0520ec97203b17229e96dcd9",
        "the PhenoAge clock of Levine et al. (2018)",
        FOUNDATION,
    ),
    "skin-blood": _biolearn(
        "Horvath2.csv",
        "e3cbc2cf7600ceeb8b00bc12d52833bcfad70565c8421a5173150c6f861fea31",
        "the skin and blood clock of Horvath et al. (2018)",
        FOUNDATION,
    ),
    MEANS: PublicFile(
        url=f"{GITHUB}/yiluyucheng/dnaMethyAge/b1296d527709cab068b2ba2c72f51c277126cc45/data/golden_ref.rda",
        sha256="4c1684353477945d9aac2d943d1e4ac241bd66ec553730ae5e81fc1ab4ed496e",
        credit="the reference means of dnaMethyAge, for any absent probes",
        terms="GPL-3.",
    ),
}
