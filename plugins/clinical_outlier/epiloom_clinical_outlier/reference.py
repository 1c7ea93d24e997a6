"""The reference as a whole, and its stored form."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array, Arrays
from epiloom_clinical_outlier.packing import pack, unpack
from epiloom_clinical_outlier.panel import Panel
from epiloom_clinical_outlier.probes import AUTOSOMES, FEMALE, MALE, STRATA
from epiloom_clinical_outlier.sexes import Markers
from epiloom_clinical_outlier.shifts import USUAL_SD
from epiloom_clinical_outlier.strata import Stratum, open_stratum

FORMAT = 1
SHOWN_PROBES = 72  # few enough for each to be labelled


@dataclass(frozen=True)
class Reference:
    published: bool
    panel: Panel
    markers: Markers
    ages: Array  # the spans of age that it speaks for; none if the controls had no ages
    strata: dict[str, Stratum]
    shift_sd: Array  # of the controls' batch shifts, at each level of methylation

    def strata_for(self, female: float) -> list[Stratum]:
        """The strata that apply to this person, in genome order."""
        names = AUTOSOMES, {1.0: FEMALE, 0.0: MALE}.get(female)
        return [self.strata[name] for name in names if name in self.strata]

    @property
    def adjusts_age(self) -> bool:
        return any(stratum.smoother.basis.room[0] > 0 for stratum in self.strata.values())

    @property
    def adjusts_sex(self) -> bool:
        return any(name != AUTOSOMES or each.smoother.basis.room[1] > 0 for name, each in self.strata.items())

    @property
    def adjustment(self) -> str:
        """What the ranges really allow for, to end a sentence such as "The ranges are ..."."""
        autosomes = self.strata.get(AUTOSOMES)
        sex = "sex" if autosomes and autosomes.smoother.basis.room[1] > 0 else "sex (on X and Y only)"
        return {
            (True, True): f"adjusted for age and {sex}",
            (True, False): "adjusted for age, but not for sex",
            (False, True): f"adjusted for {sex}, but not for age",
            (False, False): "not adjusted for age or sex",
        }[bool(self.adjusts_age), bool(self.adjusts_sex)]

    def shown_probes(self) -> tuple[Array, Array]:
        """Keys of the panel's probes that the heatmap shows, evenly spaced in each locus, and their loci."""
        keys = np.unique(np.concatenate([np.arange(0), *(each.loci.probes.key for each in self.strata.values())]))
        rows, offsets = self.panel.rows(keys)
        size = np.diff(offsets)
        locus = np.repeat(np.arange(len(size)), size)
        share = max(SHOWN_PROBES // max(int(np.count_nonzero(size)), 1), 1)
        shown = (np.arange(len(rows)) - offsets[locus]) % np.ceil(size / share)[locus] == 0
        shown_keys, first = np.unique(keys[rows[shown]], return_index=True)
        return shown_keys[:SHOWN_PROBES], self.panel.name[locus[shown][first]][:SHOWN_PROBES]

    def arrays(self) -> Arrays:
        arrays = pack("all", {"published": self.published, "ages": self.ages, "shift_sd": self.shift_sd})
        arrays |= pack("panel", self.panel) | pack("markers", self.markers)
        for name, stratum in self.strata.items():
            arrays |= stratum.arrays(name)
        return arrays


def open_reference(arrays: Arrays) -> Reference:
    return Reference(
        bool(arrays["all.published"]),
        Panel(**unpack("panel", arrays)),
        Markers(**unpack("markers", arrays)),
        arrays["all.ages"],
        {name: open_stratum(name, arrays) for name in STRATA if f"{name}.probes.key" in arrays},
        arrays.get("all.shift_sd", np.array(USUAL_SD)),
    )
