"""The published panels: where they are, and whose."""

from epiloom import PublicFile

GITHUB = "https://raw.githubusercontent.com"
EPIC_PANELS = {"blood-epic", "saliva", "brain"}  # the others were chosen on the 450K array


def _ewastools(name: str, sha256: str, credit: str) -> PublicFile:
    return PublicFile(
        url=f"{GITHUB}/hhhh5/ewastools/8e92bc59fb20039ac7a468f1ce37122f717427c9/data/{name}",
        sha256=sha256,
        credit=f"{credit}, as distributed with ewastools",
        terms="the Unlicense.",
    )


PANELS = {
    "blood": PublicFile(
        url=f"{GITHUB}/sjczheng/EpiDISH/1b9a3e7d5d0ab82e15ca3957fa2565cefce52fd0/data/centDHSbloodDMC.m.rda",
        sha256="a24f37e87e15789da7103d57c186ca7e102998c8a9e564e2cf89093129f16e3b",
        credit="the blood panel of Teschendorff et al. (2017), from the cells of Reinius et al. (2012), "
        "as distributed with EpiDISH",
        terms="GPL-2.",
    ),
    "blood-450k": _ewastools(
        "Reinius.txt",
        "73dc0525522dc3226bc6aa16e5ee3f79b450a73dcd2a631f815d37b9a2f2dd15",
        "the blood panel from the cells of Reinius et al. (2012)",
    ),
    "blood-epic": _ewastools(
        "Salas.txt",
        "e1b7b6923ca8f0b5d9a60b7516f7c15b3b8c43bd4056983339acc5b12ecfc03a",
        "the blood panel from the cells of Salas et al. (2018)",
    ),
    "cord": _ewastools(
        "Bakulski.txt",
        "ee42a95aa3bba445359ca25bd0f86b68bdc8e823b60c6373caec10714a1a7396",
        "the cord blood panel from the cells of Bakulski et al. (2016)",
    ),
    "saliva": _ewastools(
        "saliva.txt",
        "0fe971e024639dcebbfcab7d66e780d1fc6eaa9c18d7a715154c902448378c1c",
        "the saliva panel from the cells of Middleton et al. (2020)",
    ),
    "brain": PublicFile(
        url=f"{GITHUB}/ejh243/CETYGO/78a050cf8baf1347ad263e27d4d87d7598b8f6f4/data/modelBrainCoef.rda",
        sha256="e3f13f421b6799e41ffd6d2ef867956d5f28b3b479660669cdb62a10f1ea03ab",
        credit="the cortex panel of Hannon et al. (2024), as distributed with CETYGO",
        terms="Artistic-2.0.",
    ),
}
